package charts

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"snowiz/internal/engine"
)

func TestAChartMayTakeAsLongAsItsPodsMakeProgress(t *testing.T) {
	for perPod, stalls := range map[time.Duration]bool{20 * time.Minute: false, time.Hour: true} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := whileProgressing(t.Context(), engine.Poll{Every: time.Minute, Stall: 30 * time.Minute},
				func(context.Context) error { return fmt.Errorf("%d of 5 pods are ready", time.Since(start)/perPod) },
				func(ctx context.Context) error {
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-time.After(5 * perPod):
						return nil
					}
				})
			if (err != nil) != stalls || stalls && !strings.Contains(err.Error(), "no progress for 30m0s: 0 of 5 pods") {
				t.Errorf("at %s a pod: %v", perPod, err)
			}
		})
	}
}
