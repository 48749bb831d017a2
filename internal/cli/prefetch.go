package cli

import (
	"context"
	"fmt"
	"sync"

	"snowiz/internal/answers"
)

// prefetcher downloads a cluster's tools into the cache while the wizard asks the rest of its questions.
type prefetcher struct {
	app    *app
	wanted string // what the download under way depends on
	cancel context.CancelFunc
	work   sync.WaitGroup
}

// start begins the download for these answers, in place of one for others. It
// returns what to tell the user, or "" if there is nothing new.
func (p *prefetcher) start(ctx context.Context, given *answers.Answers) string {
	wanted := fmt.Sprint(given.Cluster.Distribution, given.Cluster.Version, given.Tools, string(given.Image.TrustBundle), given.Kubernetes.DownloadURL, given.Host.SSH)
	if wanted == p.wanted || given.Cluster.Version == "" || given.Cluster.Name == "" {
		return ""
	}
	p.stop()
	p.wanted = wanted
	rb, err := p.app.openReadOnly(input{resolved: given})
	if err != nil || rb.Phase().Sealed() || !rb.FirstNode().IsVM() {
		return ""
	}
	ctx, p.cancel = context.WithCancel(ctx)
	p.work.Go(func() {
		defer rb.Close()
		_ = rb.Prefetch(ctx) // the install tries again, and says what went wrong
	})
	return "The tools of " + rb.Product() + " download into the cache meanwhile."
}

// stop ends the download. The install carries on from the byte that it has reached.
func (p *prefetcher) stop() {
	if p.cancel != nil {
		p.cancel()
	}
	p.work.Wait()
}
