package spilltest

import (
	"fmt"
	"os"
	"runtime"
	"testing"
)

// Calls returns how often the process reads or writes any file during work.
func Calls(t *testing.T, work func()) int {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux counts them")
	}
	before := callsSoFar(t)
	work()
	return callsSoFar(t) - before
}

func callsSoFar(t *testing.T) int {
	text, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skipf("this kernel does not count them: %v", err)
	}
	var size, reads, writes int
	if _, err := fmt.Sscanf(string(text), "rchar: %d\nwchar: %d\nsyscr: %d\nsyscw: %d", &size, &size, &reads, &writes); err != nil {
		t.Fatal(err)
	}
	return reads + writes
}
