package report

import (
	"os"
	"strings"
	"testing"
)

func TestCheckCatches(t *testing.T) {
	replace := func(t testing.TB, path, old, changed string) {
		must(t, os.WriteFile(path, []byte(strings.Replace(contents(t, path), old, changed, 1)), 0o600))
	}
	remove := func(t testing.TB, paths ...string) {
		for _, path := range paths {
			must(t, os.Remove(path))
		}
	}
	for name, c := range map[string]struct {
		change func(s *site, at []Location)
		want   string
	}{
		"nothing":          {func(*site, []Location) {}, "pass"},
		"an edited report": {func(s *site, at []Location) { replace(s.t, at[1].JSON, `"fail"`, `"pass"`) }, "fail edited broken-link"},
		"an edited head":   {func(s *site, at []Location) { replace(s.t, at[2].JSON, "\n", " \n") }, "fail edited"},
		"an edited page":   {func(s *site, at []Location) { replace(s.t, at[1].Page, "Failed", "Passed") }, "fail edited-page"},
		"a torn head":      {func(s *site, at []Location) { must(s.t, os.Truncate(at[2].JSON, 90)) }, "fail unreadable stray stray"},
		"a lost page":      {func(s *site, at []Location) { remove(s.t, at[1].Page) }, "fail missing-page"},
		"a lost signature": {func(s *site, at []Location) { remove(s.t, at[2].Signature) }, "fail missing-signature"},
		"a missing report": {func(s *site, at []Location) { remove(s.t, at[1].JSON, at[1].Page, at[1].Signature) }, "fail missing"},
		"a missing first":  {func(s *site, at []Location) { remove(s.t, at[0].JSON, at[0].Page, at[0].Signature) }, "fail missing"},
		"a renamed head":   {func(s *site, at []Location) { must(s.t, os.Rename(at[2].JSON, at[2].JSON+".json")) }, "fail renamed"},
		"a wrong key":      {func(s *site, _ []Location) { s.newKey(); s.keys = s.keys[1:] }, "fail wrong-key wrong-key wrong-key"},
		"a newer format":   {func(s *site, at []Location) { replace(s.t, at[2].JSON, `"format": 1`, `"format": 2`) }, "fail unreadable stray stray"},
		"a rotated key":    {func(s *site, _ []Location) { s.newKey(); s.publish(passing(1), s.dir) }, "pass"},
		"an unsigned head": {func(s *site, _ []Location) { s.cfg.SigningKey = ""; s.publish(passing(1), s.dir) }, "fail unsigned"},
		"a stripped report": {func(s *site, at []Location) {
			remove(s.t, at[2].Signature)
			replace(s.t, at[2].JSON, `"signed": true`, `"signed": false`)
		}, "fail unsigned"},
		"swapped reports": {func(s *site, at []Location) {
			first, second := contents(s.t, at[0].JSON), contents(s.t, at[1].JSON)
			replace(s.t, at[0].JSON, first, second)
			replace(s.t, at[1].JSON, second, first)
		}, "fail renamed renamed"},
	} {
		for _, place := range []string{"folder", "destination"} {
			t.Run(name+" in the "+place, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				var at []Location
				for _, r := range []*Report{passing(1), failing(2), drill()} {
					published := s.publish(r, s.dir)
					at = append(at, map[string]Location{"folder": published.Local, "destination": published.Destination}[place])
				}
				c.change(s, at)
				got := s.check(map[string]string{"folder": s.dir, "destination": s.folder()}[place])
				if strings.TrimSuffix(got, " not-here") != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			})
		}
	}
}

func TestAFolderWithPartOfTheChainIsIncompleteAndNotTamperedWith(t *testing.T) {
	s := newSite(t)
	for _, dir := range []string{"", s.dir, "", "", s.dir} {
		s.publish(passing(1), dir)
	}
	if got := s.check(s.dir); got != "incomplete not-here not-here" {
		t.Error(got)
	}
}

func TestAChainThatBeganUnsignedIsIncomplete(t *testing.T) {
	s := newSite(t)
	key := s.cfg.SigningKey
	for _, s.cfg.SigningKey = range []string{"", "", key} {
		s.publish(passing(1), "")
	}
	if got := s.check(s.folder()); got != "incomplete unsigned" {
		t.Error(got)
	}
}

func TestTheNextReportExposesARemovedHead(t *testing.T) {
	s := newSite(t)
	s.publish(passing(1), "")
	must(t, os.Remove(s.publish(failing(2), "").Destination.JSON))
	s.publish(passing(1), "")
	if got := s.check(s.folder()); got != "fail missing stray stray" {
		t.Error(got)
	}
}

func TestAChainThatWasBegunAgainIsAForkInTheFolder(t *testing.T) {
	s := newSite(t)
	s.publish(failing(2), s.dir)
	must(t, os.RemoveAll(s.folder()))
	s.publish(passing(1), s.dir)
	if got := s.check(s.dir); got != "fail fork" {
		t.Error(got)
	}
}
