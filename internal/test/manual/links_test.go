package manual_test

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
	// A slash before docs/ would make it part of a URL, or of another project's path.
	citedPage = regexp.MustCompile(`(?:^|[^\w/]|\.\./)(docs/[\w./-]+\.(?:md|json|png)(?:#[\w-]+)?)`)
)

// links returns the targets of a page's links and images, apart from those on the web.
func links(page string) (targets []string) {
	for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		if !strings.Contains(match[1], "://") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		name := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

// follow returns an error unless a link on the page at from leads to a file, and to a heading if it names one.
func follow(tree fs.FS, from, target string) error {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	name := from
	if file != "" {
		name = path.Join(path.Dir(from), file)
	}
	if !hasAnchor {
		_, err := fs.Stat(tree, name)
		return err
	}
	page, err := fs.ReadFile(tree, name)
	if err != nil {
		return err
	}
	if !slices.Contains(anchors(string(page)), anchor) {
		return fmt.Errorf("%s has no heading #%s", name, anchor)
	}
	return nil
}

func TestFollowTellsBrokenLinks(t *testing.T) {
	tree := fstest.MapFS{"a/page.md": {Data: []byte("# An engine's `drop`, again\n```sh\n# comment\n```\n")}}
	for target, works := range map[string]bool{
		"#an-engines-drop-again": true, "../a/page.md": true, "../a": true,
		"#comment": false, "page.md#other": false, "other.md": false, "a/page.md": false,
	} {
		if err := follow(tree, "a/page.md", target); (err == nil) != works {
			t.Errorf("%s gave %v", target, err)
		}
	}
}

func TestEveryLinkWorks(t *testing.T) {
	for _, page := range files(t, ".md") {
		for _, target := range links(read(t, page)) {
			if err := follow(repository, page, target); err != nil {
				t.Errorf("%s links to %s: %v", page, target, err)
			}
		}
	}
}

func TestEveryPageThatTheCodeCitesExists(t *testing.T) {
	cited := 0
	for _, file := range files(t, "", ".go", ".py", ".sh", ".yaml", ".yml", ".json", ".html", ".tmpl", ".txt", ".service") {
		for line := range strings.Lines(read(t, file)) {
			// The fakes cite their services' own docs/ folders.
			if !strings.Contains(line, "docs/") || strings.Contains(line, "docs/docs/") {
				continue
			}
			for _, match := range citedPage.FindAllStringSubmatch(line, -1) {
				cited++
				if err := follow(repository, "README.md", match[1]); err != nil {
					t.Errorf("%s cites %s: %v", file, match[1], err)
				}
			}
		}
	}
	if cited == 0 {
		t.Error("found no page that the code cites")
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	listed := links(read(t, "docs/README.md"))
	for _, page := range files(t, ".md") {
		name, inDocs := strings.CutPrefix(page, "docs/")
		if inDocs && name != "README.md" && !slices.Contains(listed, name) {
			t.Errorf("docs/README.md does not link to %s", page)
		}
	}
}
