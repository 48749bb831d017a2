package steps

import (
	"context"
	"slices"
	"sync"

	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
)

// AddonStatus is one add-on as it is now. The JSON names are a public contract.
type AddonStatus struct {
	Name    string `json:"name"` // its step's ID
	Title   string `json:"-"`
	Status  string `json:"status"`
	Healthy bool   `json:"healthy"`
}

// addonStatuses asks all add-ons at once, and returns the first reason why one is unknown.
func addonStatuses(ctx context.Context, rb *Runbook) (statuses []AddonStatus, why error) {
	list := slices.DeleteFunc(addons(rb), func(a addon.Addon) bool { return a.Status == nil })
	if len(list) == 0 || !rb.Phase().Installed() {
		return nil, nil
	}
	statuses = make([]AddonStatus, len(list))
	client, why := rb.Kube()
	var wg sync.WaitGroup
	var first sync.Once
	for i, a := range list {
		if statuses[i] = (AddonStatus{Name: a.ID, Title: a.Title, Status: cluster.Unknown}); client == nil {
			continue
		}
		wg.Go(func() {
			text, healthy, err := a.Status(ctx, client)
			if err != nil {
				first.Do(func() { why = err })
				return
			}
			statuses[i].Status, statuses[i].Healthy = text, healthy
		})
	}
	wg.Wait()
	return statuses, why
}
