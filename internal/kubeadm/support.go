package kubeadm

import (
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// endsOfLife holds the last day on which upstream supports each stream that snowiz knows, by its minor number.
var endsOfLife = map[uint]string{
	31: "2025-11-11", 32: "2026-02-28", 33: "2026-06-28", 34: "2026-10-27", 35: "2027-02-28", 36: "2027-06-28", 37: "2027-10-28",
}

// minor returns 34 for 1.34 or 1.34.3, and 0 for text that is no version.
func minor(text string) uint {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return 0
	}
	return parsed.Minor()
}

// EndOfLife returns the last day of upstream's support for a stream or a release, if snowiz knows that stream.
func EndOfLife(release string) (day time.Time, known bool) {
	day, err := time.Parse(time.DateOnly, endsOfLife[minor(release)])
	return day, err == nil
}

// RefusesCgroupV1 reports whether, by default, the kubelet of a stream or a release refuses to start on cgroup v1.
func RefusesCgroupV1(release string) bool { return minor(release) >= 35 }
