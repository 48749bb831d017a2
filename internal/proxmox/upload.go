package proxmox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"snowiz/internal/engine"
)

// Upload streams a file into a volume, and waits until Proxmox has verified its
// checksum (SHA-256 or SHA-512, in hex) and copied it into place.
func (c *Client) Upload(ctx context.Context, v Volume, path, checksum string, progress func(done, total int64)) error {
	upid, err := c.send(ctx, v, path, checksum, progress)
	if HasStatus(err, http.StatusRequestEntityTooLarge) {
		direct, _ := url.Parse(c.login.URL)
		err = engine.Failed("%w: a proxy in front of Proxmox limits the size of uploads", err).
			WithHint("set proxmox.url to a node itself, on port 8006 (such as https://%s:8006), or raise the proxy's limit", direct.Hostname())
	}
	if err == nil {
		err = c.waitForTask(ctx, upid)
	}
	if err != nil {
		return fmt.Errorf("upload %s: %w", v.ID, err)
	}
	return nil
}

func (c *Client) send(ctx context.Context, v Volume, path, checksum string, progress func(done, total int64)) (upid string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	// An upload may take any time, so the limit is on silence.
	uploadCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(c.net.Timeout, cancel)
	defer watchdog.Stop()
	body := &countingReader{r: file, moved: func(done int64) {
		watchdog.Reset(c.net.Timeout)
		progress(done, info.Size())
	}}
	api := c.withTransport(func(r *http.Request) (*http.Response, error) {
		return c.http.Transport.RoundTrip(r.WithContext(uploadCtx)) // the library's upload takes no context
	})
	storage, content, name := v.parts()
	fields := map[string]string{"content": content, "checksum-algorithm": fmt.Sprintf("sha%d", 4*len(checksum)), "checksum": checksum}
	err = api.UploadReader(apiPath("nodes", v.Node, "storage", storage, "upload"), fields, name, body, info.Size(), &upid)
	if err != nil && ctx.Err() == nil && uploadCtx.Err() != nil {
		return "", engine.Transient(fmt.Errorf("nothing moved for %s", c.net.Timeout))
	}
	err = c.explain(err)
	if _, answered := errors.AsType[*Error](err); engine.IsTransient(err) && !answered {
		return "", c.explainBrokenUpload(ctx, v, info.Size(), err)
	}
	if err != nil && strings.Contains(err.Error(), "temporary file failed") {
		return "", engine.Failed("%w", err).WithHint("free some space in /var/tmp on the node that proxmox.url names")
	}
	return upid, err
}

// explainBrokenUpload looks for the cause of a broken upload. When Proxmox refuses one, it
// closes the connection without reading the rest, and its answer is lost.
func (c *Client) explainBrokenUpload(ctx context.Context, v Volume, size int64, broken error) error {
	need := Need{Path: "/storage/" + v.Storage(), Privileges: []string{"Datastore.AllocateTemplate"}}
	switch lacks, err := c.Lacks(ctx, need); {
	case HasStatus(err, http.StatusUnauthorized):
		return engine.Failed("Proxmox no longer accepts the token (401)").WithHint("%s", engine.HintOf(err))
	case err != nil:
		return broken
	case len(lacks) > 0:
		return engine.Failed("the token %s lacks %s", c.login.TokenID, need).WithHint("`snowiz plan` prints the commands that grant it")
	}
	node, free, err := c.UploadNode(ctx)
	switch {
	case err != nil:
		return engine.Transient(engine.Failed("%w", broken).WithHint("Proxmox also cuts an upload off when /var/tmp is full on the node that proxmox.url names"))
	case free < size:
		return engine.Failed("the root file system of %s has %s free, and the upload passes through its /var/tmp and needs %s", node, engine.Size(free), engine.Size(size)).
			WithHint("free some space on %s, or set proxmox.url to another node", node)
	}
	return broken
}

type countingReader struct {
	r     io.Reader
	done  int64
	moved func(done int64)
}

func (m *countingReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.done += int64(n)
	m.moved(m.done)
	return n, err
}
