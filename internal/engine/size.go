package engine

import "fmt"

// Size formats a number of bytes. It rounds down, so that an amount just short of
// a limit does not read as that limit.
func Size[N ~int64](bytes N) string {
	units, one := []string{"B", "KiB", "MiB", "GiB", "TiB"}, N(1)
	for ; len(units) > 1 && bytes >= one<<10; one <<= 10 {
		units = units[1:]
	}
	if whole, tenths := bytes/one, bytes%one*10/one; whole < 100 && tenths > 0 {
		return fmt.Sprintf("%d.%d %s", whole, tenths, units[0])
	}
	return fmt.Sprintf("%d %s", bytes/one, units[0])
}
