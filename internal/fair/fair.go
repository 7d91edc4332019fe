// Package fair divides what is scarce.
package fair

import "slices"

// Share is the most that any one may have of a total, when those who want less leave the rest to the others.
func Share(total int, wants []int) int {
	wants = slices.Sorted(slices.Values(wants))
	for i, want := range wants {
		left := len(wants) - i
		if want*left > total || left == 1 {
			return total / left
		}
		total -= want
	}
	return total
}
