package router

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/store"
	"github.com/icemirror/icemirror/internal/store/gcs/gcstest"
	"github.com/icemirror/icemirror/internal/store/s3/s3test"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, props map[string]string, roots ...string) store.Store {
	t.Helper()
	s, err := New(props, roots...)
	must(t, err)
	return s
}

func TestEachSchemeReachesItsOwnStore(t *testing.T) {
	props := s3test.Start(t, "bucket")
	maps.Copy(props, gcstest.Start(t, "bucket"))
	s, dir := open(t, props), t.TempDir()
	spellings := map[string]string{"s3a://bucket/f": "s3n://bucket/f", "gs://bucket/f": "gcs://bucket/f", dir + "/f": "file://" + dir + "/f"}
	for written, read := range spellings {
		must(t, s.Put(t.Context(), written, []byte(written), store.CreateOnly))
		if got, err := store.ReadAll(t.Context(), s, read); string(got) != written {
			t.Errorf("%s holds %q: %v", read, got, err)
		}
	}
	copier := s.(store.Copier)
	_, err := copier.CopyFrom(t.Context(), "gcs://bucket/f", "gs://bucket/copy", store.CreateOnly)
	must(t, err)
	for from, to := range map[string]string{"s3://bucket/f": "gs://bucket/other", dir + "/f": dir + "/copy"} {
		if _, err := copier.CopyFrom(t.Context(), from, to, store.CreateOnly); !errors.Is(err, store.ErrCannotCopy) {
			t.Errorf("copying %s to %s gave %v", from, to, err)
		}
	}
}

func TestUnreachablePathsPointToReadFrom(t *testing.T) {
	for _, path := range []string{"hdfs://namenode:8020/t/f", "warehouse/t/f", "s3:///f", ""} {
		if _, err := open(t, nil).Stat(t.Context(), path); err == nil || !strings.Contains(err.Error(), "read-from") {
			t.Errorf("%q gave %v", path, err)
		}
	}
}

func TestCloudsOpenOnFirstUse(t *testing.T) {
	props := s3test.Start(t, "bucket")
	props["s3.ca-file"] = t.TempDir() + "/absent.pem"
	s := open(t, props)
	must(t, s.Put(t.Context(), t.TempDir()+"/f", nil, store.CreateOnly))
	if _, err := s.Stat(t.Context(), "s3://bucket/f"); !errors.Is(err, os.ErrNotExist) || errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v, want the missing CA file", err)
	}
}

func TestARemoteRootAloneClosesLocalDisk(t *testing.T) {
	err := open(t, nil, "s3://bucket/table").Put(t.Context(), t.TempDir()+"/f", nil, store.CreateOnly)
	if !errors.Is(err, store.ErrDenied) {
		t.Errorf("got %v, want access denied", err)
	}
}

func TestBadValuesAreNamedButNotRepeated(t *testing.T) {
	for key, value := range map[string]string{
		"s3.endpoint": "https://user:SECRET@host", "s3.proxy-uri": "SECRET", "s3.anonymous": "SECRET", "s3.path-style-access": "SECRET",
		"s3.connect-timeout": "SECRET", "s3.checksum-algorithm": "SECRET", "s3.sse.type": "custom", "s3.write.storage-class": "GLACIER",
		"gcs.endpoint": "SECRET", "gcs.jsonkey": "{SECRET", "gcs.keypath": `{"private_key": "SECRET"}`, "gcs.oauth2.token-expires-at": "SECRET",
		"adls.account-key": "SECRET!", "adls.sas-token.account": "SECRET", "adls.client-secret": "SECRET",
		"adls.endpoint": "https://host?sig=SECRET", "adls.write.access-tier": "Archive",
	} {
		_, err := New(map[string]string{key: value})
		if err == nil || !strings.Contains(err.Error(), key) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gave %v", key, err)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/storage.md")
	must(t, err)
	for _, key := range Keys() {
		if !strings.HasPrefix(key, "client.") && !strings.Contains(string(page), "`"+key) {
			t.Errorf("docs/reference/storage.md lacks %s", key)
		}
	}
}
