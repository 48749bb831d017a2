//go:build bench && linux

package bench

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/world"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/wire"
	"snowiz/test/rig"
)

// unshapedUpload gives snowiz's Proxmox client and curl one file, one form and
// one server. The client's time includes its wait for the copy task.
func unshapedUpload(b *testing.B, t *table) {
	r := rig.New(b)
	iso, hash := filepath.Join(r.Home, "bench.iso"), sha256.New()
	file, err := os.Create(iso)
	r.Check(err)
	_, err = io.Copy(io.MultiWriter(file, hash), mirror.Padded("", isoSize))
	r.Check(errors.Join(err, file.Sync(), file.Close()))
	checksum := fmt.Sprintf("%x", hash.Sum(nil))

	draft, _ := answers.ReadFile(r.AnswersPath())
	resolved, problems := draft.Resolve(answers.SystemSources())
	r.Check(problems.Err())
	p := resolved.Proxmox
	client := proxmox.New(wire.Network{Dial: r.Dial, Timeout: time.Minute},
		proxmox.Login{URL: p.URL, TokenID: p.TokenID, Secret: p.TokenSecret, Trust: wire.Trust{Fingerprint: p.Fingerprint}}, cluster.RealPace().Poll)
	volume := proxmox.Volume{Node: p.Node, ID: p.ISOStorage + ":iso/bench.iso"}
	server, err := r.Loopback("tcp", netip.AddrPortFrom(netip.MustParseAddr(world.ProxmoxAddr), 8006))
	r.Check(err)

	times := medians(5,
		stopwatch(func() { r.Check(client.Upload(b.Context(), volume, iso, checksum, func(_, _ int64) {})) }),
		stopwatch(func() {
			curl := exec.CommandContext(b.Context(), "curl", "--disable", "--silent", "--show-error", "--fail", "--insecure", "--noproxy", "*", "--header", "@-",
				"--form", "content=iso", "--form", "checksum-algorithm=sha256", "--form", "checksum="+checksum, "--form", "filename=@"+iso,
				fmt.Sprintf("https://%s/api2/json/nodes/%s/storage/%s/upload", server, p.Node, p.ISOStorage))
			curl.Stdin = strings.NewReader("Authorization: PVEAPIToken=" + p.TokenID + "=" + p.TokenSecret.Reveal() + "\n")
			if out, err := curl.CombinedOutput(); err != nil {
				b.Fatalf("curl: %v\n%s", err, out)
			}
		}),
	)
	rate := func(d time.Duration) string { return fmt.Sprintf("%.0f MB/s", isoSize/1e6/d.Seconds()) }
	share := ratio(times[1], times[0])
	t.add(row{"upload, unshaped", fmt.Sprintf("%s = %.0f%%", rate(times[0]), 100*share), rate(times[1]) + " curl", ">= 90%", share >= 0.9})
}
