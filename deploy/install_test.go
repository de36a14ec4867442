//go:build interop

package deploy_test

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// runDemo also follows the demo's config, so that nothing needed is left behind in a checkout.
func runDemo(t *testing.T, binary string) {
	t.Helper()
	folder := t.TempDir()
	run(t, folder, binary, "demo")
	if out := run(t, folder, binary, "doctor", "-c", "icemirror-demo/icemirror.yaml"); !strings.Contains(out, "3 of 3 can be replicated") {
		t.Errorf("after the demo, doctor says:\n%s", out)
	}
}

// This tests what is committed, and not the working tree.
func TestGoInstallFromAClone(t *testing.T) {
	t.Parallel()
	repository, err := filepath.Abs("..")
	must(t, err)
	// Go's cache is keyed by folder, so the second clone takes the place of the first.
	clone := filepath.Join(t.TempDir(), "icemirror")
	for _, origin := range []string{repository, "file://" + repository} {
		bin := t.TempDir()
		run(t, ".", "git", "clone", "--quiet", origin, clone)
		run(t, clone, "env", "GOBIN="+bin, "go", "install", "./cmd/icemirror")
		must(t, os.RemoveAll(clone))
		runDemo(t, filepath.Join(bin, "icemirror"))
	}
}

// checkLeftOut looks among the names of the binary's functions for some that only add to its size.
func checkLeftOut(t *testing.T, binary string) {
	t.Helper()
	content, err := os.ReadFile(binary)
	must(t, err)
	for name, want := range map[string]bool{
		"service/glue.(*Client).GetTable":                           true,
		"service/glue.(*Client).CreateCrawler":                      false,
		"hive_metastore.(*ThriftHiveMetastoreClient).GetDatabase":   true,
		"hive_metastore.(*ThriftHiveMetastoreClient).DropPartition": false,
		"grpc/xds/googledirectpath.init":                            false,
	} {
		if linked := bytes.Contains(content, []byte(name)); linked != want {
			t.Errorf("%s is linked: %t, want %t", name, linked, want)
		}
	}
}

func TestRelease(t *testing.T) {
	t.Parallel()
	dist, unpacked := t.TempDir(), t.TempDir()
	run(t, "..", "make", "release", "VERSION=v1.2.0-rc1", "DIST="+dist, "TARGETS=linux/"+runtime.GOARCH, "RELEASE_FLAGS=")
	if checked := run(t, dist, "sha256sum", "--check", "SHA256SUMS"); strings.Count(checked, ": OK") != 2 {
		t.Errorf("checksums:\n%s", checked)
	}

	name := "icemirror_1.2.0-rc1_linux_" + runtime.GOARCH
	run(t, unpacked, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
	binary := filepath.Join(unpacked, name, "icemirror")
	if version := run(t, unpacked, binary, "version"); !strings.HasPrefix(version, "icemirror 1.2.0-rc1 ") {
		t.Errorf("the version is %s", version)
	}
	file, err := elf.Open(binary)
	must(t, err)
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is not static")
	}
	checkLeftOut(t, binary)
	runDemo(t, binary)

	deb := glob(t, dist+"/*.deb")[0]
	described := run(t, dist, "dpkg-deb", "--info", deb, "control", "conffiles", "postinst") + run(t, dist, "dpkg-deb", "--contents", deb)
	for _, want := range []string{
		"Version: 1.2.0~rc1\n", "Architecture: " + runtime.GOARCH + "\n", "\n/etc/icemirror/icemirror.yaml\n", "systemd-sysusers icemirror.conf",
		" ./usr/bin/icemirror\n", " ./etc/icemirror/icemirror.yaml\n", " ./usr/lib/sysusers.d/icemirror.conf\n",
		" ./lib/systemd/system/icemirror.service\n", " ./lib/systemd/system/icemirror-verify.service\n", " ./lib/systemd/system/icemirror-verify.timer\n",
		"/bash-completion/completions/icemirror\n", "/zsh/vendor-completions/_icemirror\n", "/fish/vendor_completions.d/icemirror.fish\n",
	} {
		if !strings.Contains(described, want) {
			t.Errorf("the package lacks %q:\n%s", want, described)
		}
	}
}
