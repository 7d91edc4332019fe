package fair_test

import (
	"testing"

	"analyzerd/internal/fair"
)

func TestShare(t *testing.T) {
	for _, c := range []struct {
		wants []int
		share int
	}{
		{nil, 100}, {[]int{5}, 100}, {[]int{500}, 100}, {[]int{500, 10, 10}, 80}, {[]int{10, 10, 20}, 80},
		{[]int{500, 500, 10}, 45}, {make([]int, 200), 100}, {[]int{60, 60}, 50},
	} {
		if got := fair.Share(100, c.wants); got != c.share {
			t.Errorf("Share(100, %v) = %d, want %d", c.wants, got, c.share)
		}
	}
}
