// The race build leaves these out: they would have it compile the AWS SDK a second time.
//go:build !race

package transfer

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/retry"
	"github.com/icemirror/icemirror/internal/store/s3"
	"github.com/icemirror/icemirror/internal/store/s3/s3test"
	"github.com/icemirror/icemirror/internal/test/badnet"
)

// twoParts is the smallest size that goes in parts under tightBudget, near enough.
const twoParts = minPartSize + small

// side is an S3 server, reached directly and through a bad network.
type side struct {
	direct, proxied store.Store
	network         *badnet.Proxy
}

func newSide(t testing.TB, policy retry.Policy) side {
	open := func(props map[string]string) store.Store {
		settings, err := s3.Parse(props)
		must(t, err)
		opened, err := settings.Open(t.Context())
		must(t, err)
		return opened
	}
	props := s3test.Serve(t, s3test.CheckingUploads(s3test.Handler(t, "bucket")))
	s := side{direct: open(maps.Clone(props)), network: badnet.Start(t, props["s3.endpoint"])}
	props["s3.endpoint"] = s.network.URL
	s.proxied = retry.Wrap(open(props), policy)
	return s
}

func TestTheUploadsOwnCRCsCheckTheRanges(t *testing.T) {
	f, to := newFixture(t, large), newSide(t, retry.Policy{})
	source := &damaging{Store: f.from, checksum: checksumOf("crc32c", f.data)}
	f.job.From, f.job.To, f.job.Destination = source, to.proxied, "s3://bucket/file"

	upload, err := to.proxied.Begin(t.Context(), "s3://bucket/other", minPartSize, store.CreateOnly)
	must(t, err)
	digest := sha256.New()
	if sums, _ := summing(source.checksum, digest, upload); sums != digest {
		t.Error("the bytes would be summed once more")
	}

	source.pending.Store(1)
	_, err = f.lane.Copy(t.Context(), f.job)
	must(t, err)
	if got, err := store.ReadAll(t.Context(), to.direct, f.job.Destination); err != nil || !bytes.Equal(got, f.data) {
		t.Errorf("a damaged range was committed, or the copy cannot be read: %v", err)
	}
}

type weather struct {
	source, destination []badnet.Rule
	// stalls shortens the stall timeout, which elsewhere must not fire on a busy machine.
	stalls bool
	// want is nil if the copy must succeed.
	want error
}

func rule(fault badnet.Fault, method string, times int) []badnet.Rule {
	r := badnet.Rule{Fault: fault, Times: times}
	if method != "" {
		r.Match = badnet.Method(method)
	}
	return []badnet.Rule{r}
}

// finishing matches the request that makes a file visible.
func finishing(r *http.Request) bool {
	return r.Method == http.MethodPut && !r.URL.Query().Has("uploadId") || r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func TestBadNetwork(t *testing.T) {
	const get, put, always = http.MethodGet, http.MethodPut, 0
	both := func(rules []badnet.Rule) weather { return weather{source: rules, destination: rules} }
	for name, w := range map[string]weather{
		"503 storm":             both(rule(badnet.SlowDown(), "", 8)),
		"429 storm":             both(rule(badnet.TooManyRequests(), "", 8)),
		"short outage":          both(rule(badnet.Reset(), "", 8)),
		"latency":               both(rule(badnet.Latency(5*time.Millisecond), "", always)),
		"token expires":         {source: rule(badnet.ExpiredToken(), get, 2), destination: rule(badnet.ExpiredToken(), put, 2)},
		"stalled requests":      {source: rule(badnet.Stall(), get, 1), destination: rule(badnet.Stall(), put, 1), stalls: true},
		"stalled body":          {source: rule(badnet.StallBody(), get, 1), stalls: true},
		"reset bodies":          {source: rule(badnet.ResetBody(), get, 4)},
		"short bodies":          {source: rule(badnet.ShortBody(), get, 4)},
		"corrupt download":      {source: rule(badnet.CorruptReply(), get, 1)},
		"corrupt, then cut":     {source: rule(badnet.ShortBody().After(badnet.CorruptReply()), get, 1)},
		"corrupt upload":        {destination: rule(badnet.CorruptRequest(), put, 2)},
		"lost replies":          {source: rule(badnet.LoseReply(), "", 2), destination: rule(badnet.LoseReply(), put, 2)},
		"lost final reply":      {destination: []badnet.Rule{{Fault: badnet.LoseReply(), Match: finishing, Times: 1}}},
		"source down":           {source: rule(badnet.Reset(), "", always), want: retry.ErrGaveUp},
		"source silent":         {source: rule(badnet.Stall(), "", always), stalls: true, want: retry.ErrGaveUp},
		"destination down":      {destination: rule(badnet.Reset(), put, always), want: retry.ErrGaveUp},
		"token stays expired":   {destination: rule(badnet.ExpiredToken(), put, always), want: retry.ErrGaveUp},
		"downloads always rot":  {source: rule(badnet.CorruptReply(), get, always), want: store.ErrTransient},
		"uploads always rot":    {destination: rule(badnet.CorruptRequest(), put, always), want: retry.ErrGaveUp},
		"permission taken away": {destination: rule(badnet.Answer(http.StatusForbidden, "AccessDenied"), put, always), want: store.ErrDenied},
	} {
		for sizeName, size := range map[string]int{"small": small, "large": twoParts} {
			t.Run(name+"/"+sizeName, func(t *testing.T) {
				t.Parallel()
				w.test(t, noise()[:size])
			})
		}
	}
}

func (w weather) test(t *testing.T, data []byte) {
	const in, out = "s3://bucket/in.parquet", "s3://bucket/out.parquet"
	ctx, pool := t.Context(), NewPool(Limits{Memory: tightBudget})
	policy := retry.Policy{OnThrottle: pool.Throttled, FirstDelay: time.Millisecond, MaxDelay: 5 * time.Millisecond}
	if w.stalls {
		policy.Stall, policy.SlowestUpload = 100*time.Millisecond, 50*mib
	}
	if w.want != nil {
		policy.Patience = time.Millisecond
	}
	from, to := newSide(t, policy), newSide(t, policy)
	must(t, from.direct.Put(ctx, in, data, store.CreateOnly))
	from.network.Script(w.source...)
	to.network.Script(w.destination...)

	job := Job{From: from.proxied, To: to.proxied, Source: in, Destination: out, SizeHint: int64(len(data))}
	result, err := pool.Lane(0).Copy(ctx, job)
	if !errors.Is(err, w.want) {
		t.Fatalf("got %v, want %v", err, w.want)
	}
	if w.want != nil {
		blamed, path := "at the destination", out
		if w.source != nil {
			blamed, path = "at the source", in
		}
		if !strings.HasPrefix(err.Error(), blamed) || strings.Count(err.Error(), path) != 1 {
			t.Errorf("%q does not name %s once, %s", err, path, blamed)
		}
		if _, err := to.direct.Stat(ctx, out); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("a failed copy left a file: %v", err)
		}
	} else {
		got, err := store.ReadAll(ctx, to.direct, out)
		if result.Adopted = false; err != nil || !bytes.Equal(got, data) || result != resultOf(data) {
			t.Errorf("the copy is wrong: %+v, %v", result, err)
		}
	}
	if w.stalls && w.want != nil {
		return // On a busy machine every attempt may time out before it reaches the proxy.
	}
	if w.source != nil && from.network.Hits() == 0 || w.destination != nil && to.network.Hits() == 0 {
		t.Error("a fault was never met")
	}
	if w.stalls {
		return // A Begin that times out on a busy machine leaves an upload that nobody knows of.
	}
	if left, err := to.direct.AbortUploads(ctx, "s3://bucket", time.Now().Add(time.Hour)); left != 0 || err != nil {
		t.Errorf("%d uploads were left open: %v", left, err)
	}
}

// BenchmarkDistantStores copies small files between servers that are 70 ms away.
func BenchmarkDistantStores(b *testing.B) {
	const files, in = 1024, "s3://bucket/in"
	from, to := newSide(b, retry.Policy{}), newSide(b, retry.Policy{})
	must(b, from.direct.Put(b.Context(), in, noise()[:16<<10], store.CreateOnly))
	for _, s := range []side{from, to} {
		s.network.Script(badnet.Rule{Fault: badnet.Latency(70 * time.Millisecond)})
	}
	for _, slots := range []int{32, defaultSlots} {
		b.Run(fmt.Sprint(slots, " slots"), func(b *testing.B) {
			lane := NewPool(Limits{Slots: slots}).Lane(0)
			for b.Loop() {
				var group errgroup.Group
				group.SetLimit(lane.Width())
				for i := range files {
					job := Job{From: from.proxied, To: to.proxied, Source: in, Destination: fmt.Sprint(in, i), SizeHint: 16 << 10, Mode: store.Replace}
					group.Go(func() error {
						_, err := lane.Copy(b.Context(), job)
						return err
					})
				}
				must(b, group.Wait())
			}
			b.ReportMetric(float64(files*b.N)/b.Elapsed().Seconds(), "files/s")
		})
	}
}
