package main

import "testing"

func TestTheCollectorsShareFollowsTheHeap(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		live, withPointers uint64
		want               int
	}{
		"before the first collection": {0, 0, 400},
		"a small heap":                {8 * mib, 8 * mib, 400},
		"a few tables at a time":      {24 * mib, 4 * mib, 133},
		"a middling heap":             {64 * mib, 10 * mib, 100},
		"a large selection":           {64 * mib, 48 * mib, 200},
		"metadata files":              {600 * mib, 0, 33},
		"many idle tables":            {600 * mib, 480 * mib, 60},
		"pointers among the garbage":  {600 * mib, 900 * mib, 66},
	} {
		if got := gcPercent(c.live, c.withPointers); got != c.want {
			t.Errorf("%s: %d%%, want %d%%", name, got, c.want)
		}
	}
}
