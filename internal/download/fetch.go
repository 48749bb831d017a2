package download

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// File is one download. Hold its Lock while fetching it.
type File struct {
	URL      string
	Checksum string // SHA-256 or SHA-512, in hex
	Path     string // where the verified file goes; PATH.part holds it until then
	Progress func(done, total int64)
	// Consume, if set, reads the file as it arrives. What it makes of it is
	// unverified until Fetch has returned nil.
	Consume func(io.Reader) error
}

// ChecksumError is a download that is not the file it should be.
type ChecksumError struct{ Got, Want string }

func (e *ChecksumError) Error() string {
	return fmt.Sprintf("its checksum is %s, not %s; it was discarded", e.Got, e.Want)
}

// Fetch downloads a file, and resumes a download that an earlier run left unfinished.
func (c *Client) Fetch(ctx context.Context, f File) error {
	resumed, err := c.fetch(ctx, f)
	if _, wrong := errors.AsType[*ChecksumError](err); wrong && resumed {
		_, err = c.fetch(ctx, f) // the old part may have been the damaged one
	}
	return describe(f.URL, err)
}

func (c *Client) fetch(ctx context.Context, f File) (resumed bool, err error) {
	part, err := os.OpenFile(f.Path+".part", os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer part.Close()
	have, err := part.Seek(0, io.SeekEnd)
	if err != nil {
		return false, err
	}
	rest := &resumingReader{ctx: ctx, client: c, file: f, part: part, done: have}
	defer rest.disconnect()
	sum := newHash(f.Checksum)
	whole := io.TeeReader(io.MultiReader(io.NewSectionReader(part, 0, have), rest), sum)
	consumeErr, err := readAhead(func(pipe *chunkPipe) error {
		if f.Consume == nil {
			return nil
		}
		return f.Consume(pipe)
	}, whole)
	if err != nil {
		return false, err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, f.Checksum) {
		return have > 0, errors.Join(&ChecksumError{got, f.Checksum}, os.Remove(part.Name()))
	}
	if consumeErr != nil {
		return false, consumeErr
	}
	return false, os.Rename(part.Name(), f.Path)
}

func newHash(checksum string) hash.Hash {
	if len(checksum) == 2*sha512.Size {
		return sha512.New()
	}
	return sha256.New()
}

// resumingReader reads the rest of a file from the server, reconnects when that
// breaks, and appends what it reads to the part on disk.
type resumingReader struct {
	ctx    context.Context
	client *Client
	file   File
	part   *os.File

	done, total int64
	end         error // io.EOF, or what ended the download
	body        io.Reader
	watchdog    *time.Timer
	release     func()
}

func (s *resumingReader) Read(p []byte) (n int, _ error) {
	if s.end != nil {
		return 0, s.end
	}
	// The count of tries starts again after any progress.
	s.end = engine.Retry(s.ctx, engine.Poll{Every: 16 * s.client.net.Pause, Tries: 5}, func(context.Context) (err error) {
		n, err = s.next(p)
		if err == nil || errors.Is(err, io.EOF) {
			return err
		}
		s.disconnect()
		if n > 0 {
			return nil
		}
		if s.ctx.Err() == nil && errors.Is(err, context.Canceled) {
			return engine.Transient(fmt.Errorf("nothing arrived for %s", s.client.net.Timeout))
		}
		return err
	})
	if _, err := s.part.Write(p[:n]); err != nil {
		s.end = err
		return 0, err
	}
	s.done += int64(n)
	if s.file.Progress != nil && n > 0 {
		s.file.Progress(s.done, s.total)
	}
	return n, s.end
}

func (s *resumingReader) next(p []byte) (int, error) {
	if s.body == nil {
		if err := s.connect(); err != nil {
			return 0, err
		}
	}
	s.watchdog.Reset(s.client.net.Timeout)
	defer s.watchdog.Stop()
	n, err := s.body.Read(p)
	if err == io.EOF { // only the bare value means a clean end
		return n, err
	}
	return n, explainRead(err)
}

func (s *resumingReader) connect() error {
	ctx, cancel := context.WithCancel(s.ctx)
	s.watchdog, s.release = time.AfterFunc(s.client.net.Timeout, cancel), cancel
	reply, err := s.client.get(ctx, s.file.URL, s.done) //nolint:bodyclose // release closes it
	if err != nil {
		return explainRead(err)
	}
	s.release = func() { _ = reply.Body.Close(); cancel() }
	switch reply.StatusCode {
	case http.StatusRequestedRangeNotSatisfiable:
		return io.EOF // the part is complete already, or the checksum will say otherwise
	case http.StatusPartialContent:
		s.total = s.done + reply.ContentLength
	default: // the server ignored the range
		s.total = reply.ContentLength
		if _, err := io.CopyN(io.Discard, reply.Body, s.done); err != nil {
			return explainRead(err)
		}
	}
	if reply.ContentLength < 0 {
		s.total = 0
	}
	s.body = reply.Body
	return nil
}

// explainRead describes a failure so that a dropped connection is not taken for the end of the file.
func explainRead(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return engine.Transient(errors.New("the connection was dropped"))
	case errors.Is(err, ErrNotFound):
		return err
	}
	return wire.Explain(err)
}

func (s *resumingReader) disconnect() {
	if s.release != nil {
		s.watchdog.Stop()
		s.release()
	}
	s.body, s.release = nil, nil
}
