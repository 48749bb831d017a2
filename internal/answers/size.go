package answers

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"snowiz/internal/answers/field"
)

// String spells a size as the answers do.
func (s Size) String() string {
	switch {
	case s%GiB == 0:
		return fmt.Sprintf("%dGiB", s/GiB)
	case s%MiB == 0:
		return fmt.Sprintf("%dMiB", s/MiB)
	}
	return fmt.Sprintf("%dB", int64(s))
}

// scale is what a kind of size can plausibly be, which gives a bare number its
// unit, and the step in which Proxmox allots it.
type scale struct{ least, most, step Size }

func parseMemory(text string) (Size, error) { return scale{512 * MiB, 768 * GiB, MiB}.parse(text) }

func parseDisk(text string) (Size, error) { return scale{GiB * 4, 8192 * GiB, GiB}.parse(text) }

var sizeText = regexp.MustCompile(`^(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])i?b?|(b))?$`)

// parse takes GB for GiB, as Proxmox and most people do.
func (s scale) parse(text string) (Size, error) {
	parts := sizeText.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, fmt.Errorf("%s is not a size such as 32GiB", field.Quote(text))
	}
	amount, _ := strconv.ParseFloat(parts[1], 64) // the pattern allows only numbers
	unit := map[string]Size{"b": 1, "k": 1 << 10, "m": MiB, "g": GiB, "t": 1024 * GiB}[parts[2]+parts[3]]
	if unit == 0 && amount > 0 {
		var plausible []Size
		for _, u := range []Size{1, MiB, GiB} {
			if bytes := amount * float64(u); (bytes >= float64(s.least) || u == GiB) && bytes <= float64(s.most) {
				plausible = append(plausible, u)
			}
		}
		if len(plausible) != 1 {
			return 0, fmt.Errorf("%s needs a unit: is it %[1]sMiB or %[1]sGiB?", parts[1])
		}
		unit = plausible[0]
	}
	bytes := amount * float64(unit)
	if bytes < float64(MiB) || bytes > float64(1<<50) {
		return 0, fmt.Errorf("%s is not a size that a machine can have", field.Quote(text))
	}
	return Size(math.Ceil(bytes/float64(s.step))) * s.step, nil
}
