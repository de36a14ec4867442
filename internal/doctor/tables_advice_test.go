package doctor

import (
	"slices"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/test/passtest"
)

func TestACatalogsLimitIsNotBlamedOnTheTable(t *testing.T) {
	p := newFixture(t)
	p.Engine.Destination.Catalog = passtest.CurrentOnly{Catalog: p.Destination.Catalog}
	findings := p.examine(t.Context())
	i := slices.IndexFunc(findings, func(f Finding) bool { return f.Table != "" && strings.Contains(f.Detail, "keeps only") })
	if i < 0 || !strings.Contains(findings[i].Fix, "another catalog at the destination") {
		t.Errorf("got %+v", findings)
	}
}
