package main

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/store/s3/s3test"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

// through has commands reach a region by way of a filter, which reports whether it has answered the request itself.
func (r *regions) through(side *region, filter func(http.ResponseWriter, *http.Request) bool) {
	target, err := url.Parse(side.network.URL)
	must(r.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	side.props = s3test.Serve(r.t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !filter(w, request) {
			proxy.ServeHTTP(w, request)
		}
	}))
	r.configure("")
}

func ignoreConditions(_ http.ResponseWriter, request *http.Request) bool {
	request.Header.Del("If-None-Match")
	return false
}

// harmless matches the probes of create-only writes and of deletes, reports, and registrations, whose names follow from their content.
var harmless = regexp.MustCompile(`/\.create-only$|/icemirror-probe-|/_icemirror/(reports|replicas|names)/`)

func isProbe(path string) bool { return strings.HasSuffix(path, "/.create-only") }

// StorageGRID does either, by its configuration: https://docs.netapp.com/us-en/storagegrid/release-notes/changes-to-s3-rest-api.html.
func TestNothingIsWrittenToAStoreWithoutCreateOnly(t *testing.T) {
	for name, filter := range map[string]func(http.ResponseWriter, *http.Request) bool{
		"ignored": ignoreConditions,
		"rejected": func(w http.ResponseWriter, request *http.Request) bool {
			conditional := request.Header.Get("If-None-Match") != ""
			if conditional {
				http.Error(w, "<Error><Code>NotImplemented</Code></Error>", http.StatusNotImplemented)
			}
			return conditional
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRegions(t, "")
			refused := func(commands ...string) {
				t.Helper()
				r.through(r.destination, filter)
				for _, command := range commands {
					r.source.served()
					r.destination.served()
					got := r.expect(1, strings.Fields(command)...)
					changed := slices.DeleteFunc(slices.Concat(r.source.changed(), r.destination.changed()), harmless.MatchString)
					if !strings.Contains(got.stdout+got.stderr, "does not honour If-None-Match") || len(changed) > 0 {
						t.Errorf("%s wrote %q, and said:\n%s%s", command, changed, got.stdout, got.stderr)
					}
				}
				r.through(r.destination, func(http.ResponseWriter, *http.Request) bool { return false })
			}
			table := r.table("orders", 2)
			table.Append(1)
			refused("sync")
			r.expect(0, "sync")
			table.Append(1)
			refused("sync")
			r.expect(0, "sync")
			refused("prune --erase --reason test --yes sales.orders")
			r.through(r.destination, ignoreConditions)
			r.expect(0, "promote", "--without-source", "--yes")
			refused("failback --yes", "failback --finish --yes")
		})
	}
}

func TestTheCreateOnlyCheckCostsOneRequestAndNoDelete(t *testing.T) {
	r := newRegions(t, "")
	table := r.table("orders", 2)
	for pass, want := range []int{2, 1, 0} {
		if want > 0 {
			table.Append(1)
		}
		r.expect(0, "sync")
		probes := slices.DeleteFunc(r.destination.served(), func(request string) bool { return !isProbe(request) })
		if len(probes) != want || slices.ContainsFunc(probes, func(request string) bool { return !strings.HasPrefix(request, "PUT ") }) {
			t.Errorf("pass %d: got %q, want %d writes", pass, probes, want)
		}
	}
	r.expect(0, "verify")
}

func TestFailbackOverwritesNothingAtASourceWithoutCreateOnly(t *testing.T) {
	r := newRegions(t, "")
	r.through(r.source, ignoreConditions)
	r.table("orders", 2).Append(1)
	r.expect(0, "sync")
	r.expect(0, "promote", "--without-source", "--yes")
	tabletest.Open(t, r.destination.files, r.destination.catalog, salesTable("orders")).Append(1)
	r.source.served()
	r.expect(0, "failback", "--yes")
	requests, writes := r.source.served(), 0
	for i, request := range requests {
		if path, written := strings.CutPrefix(request, "PUT "); written && !strings.HasSuffix(path, "version-hint.text") {
			if writes++; !slices.Contains(requests[:i], "HEAD "+path) {
				t.Errorf("%s was written without a look", path)
			}
		}
	}
	if writes == 0 {
		t.Error("nothing went back")
	}
}

func TestARefusedServerSideCopyIsLoggedOnce(t *testing.T) {
	r := newRegions(t, "")
	r.destination.props = r.source.props
	r.destination.warehouse = "s3://private/warehouse"
	r.configure("")
	r.table("orders", 2).Append(1)
	r.table("returns", 2).Append(1)
	if log := r.expect(0, "sync").stderr; strings.Count(log, "refused a server-side copy") != 1 || !strings.Contains(log, "HTTP 501") {
		t.Errorf("sync logged:\n%s", log)
	}
}
