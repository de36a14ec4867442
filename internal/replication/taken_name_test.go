package replication_test

import (
	"cmp"
	"strings"
	"sync"
	"testing"

	"github.com/icemirror/icemirror/internal/catalog"
	"github.com/icemirror/icemirror/internal/config/selection"
	"github.com/icemirror/icemirror/internal/recovery"
	"github.com/icemirror/icemirror/internal/replication"
	"github.com/icemirror/icemirror/internal/test/passtest"
	"github.com/icemirror/icemirror/internal/test/tabletest"
)

func TestOneSyncFollowsARenameAndANewTableUnderTheOldName(t *testing.T) {
	p := passtest.New(t)
	first := p.Table("s.a", tabletest.Options{})
	first.Append(1)
	p.Sync("s.a", replication.Synced)
	first.Rename(p.Name("s.backup"))
	second := tabletest.New(t, p.Disk, p.Source.Warehouse+"/second", tabletest.Options{Catalog: p.Source.Catalog, Name: p.Name("s.a")})
	second.Append(2)

	choice := selection.Choice{Tables: []selection.Table{p.Request("s.a").Table, p.Request("s.backup").Table}}
	for _, result := range p.Engine.SyncAll(t.Context(), choice, false, nil) {
		if result.Status != replication.Synced {
			t.Fatalf("%s is %s: %v", result.Table, result.Status, result.Err)
		}
	}
	p.Expect("s.backup", first.State())
	p.Expect("s.a", second.State())
}

func TestARenameThatMovesAnotherTableIsTakenBack(t *testing.T) {
	p := passtest.New(t)
	first := p.Table("s.a", tabletest.Options{})
	first.Append(1)
	p.Sync("s.a", replication.Synced)
	first.Rename(p.Name("s.backup"))
	other := tabletest.New(t, p.Disk, p.Destination.Warehouse+"/other", tabletest.Options{})
	before, direct := p.Pointer("s.a"), p.Destination.Catalog.Catalog
	var once sync.Once
	p.Destination.Catalog.Intercept(func(op string, _ catalog.Name, proceed func() error) (err error) {
		if op == "rename" {
			once.Do(func() {
				_, err = direct.Swap(t.Context(), p.Name("s.a"), catalog.Pointer{Location: before}, catalog.Version{Location: other.MetadataLocation()})
			})
		}
		return cmp.Or(err, proceed())
	})

	p.Sync("s.backup", replication.Synced)
	p.Expect("s.backup", first.State())
	if now := p.Pointer("s.a"); now != other.MetadataLocation() {
		t.Errorf("s.a points at %s", now)
	}
}

func TestATableMadeInPlaceOfAPromotedOneIsNotToBeDropped(t *testing.T) {
	p := passtest.New(t)
	p.Table("s.a", tabletest.Options{}).Append(1)
	p.Sync("s.a", replication.Synced)
	site := recovery.Site{Destination: p.Engine.Destination, Pool: p.Engine.Pool, Log: p.Engine.Log}
	recovery.Promoter{Site: site}.Promote(t.Context(), p.Select(), false)
	if err := p.Destination.Catalog.Drop(t.Context(), p.Name("s.a")); err != nil {
		t.Fatal(err)
	}
	tabletest.New(t, p.Disk, p.Destination.Warehouse+"/again", tabletest.Options{Catalog: p.Destination.Catalog, Name: p.Name("s.a")})

	if said := p.Sync("s.a", replication.Promoted).Err.Error(); strings.Contains(said, "drop that one") || !strings.Contains(said, "failback") {
		t.Error(said)
	}
}
