package check

import (
	"runtime"
	"strconv"
	"testing"
)

func TestFilesPastTheLimitTakeNextToNoMemory(t *testing.T) {
	const count = 30_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	SpillFiles(t)
	before, files := heap(), newFileSet(nil)
	defer files.close()
	for i := range count {
		name := strconv.Itoa(i)
		files.list("gs://dr/t/"+name, listing{size: int64(i)})
		if !files.pair("s3://prod/t/"+name, "gs://dr/t/"+name) {
			t.Fatalf("file %d has two partners", i)
		}
	}
	if used := heap() - before; used > 8*count {
		t.Errorf("%d files take %d bytes", count, used)
	}
	for i := range count {
		if listed, first := files.claim("gs://dr/t/" + strconv.Itoa(i)); !first || listed.size != int64(i) {
			t.Fatalf("file %d: got %+v and %v", i, listed, first)
		}
	}
	if _, first := files.claim("gs://dr/t/1"); first {
		t.Error("a file is met for the first time twice")
	}
	if files.pair("s3a://prod/t/1", "gs://dr/t/other") || files.pair("s3://prod/t/other", "gs://dr/t/1") || !files.pair("s3a://prod/t/1", "gs://dr/t/1") {
		t.Error("pairs are not one to one")
	}
}
