package commit

import (
	"fmt"
)

// view plans a replaceView, which can require no more than the UUID.
func (p *planner) view() error {
	p.assert("assert-view-uuid", fields{"uuid": p.base.ViewUUID})
	if _, err := (numbered{kind: "schema", base: p.base.Schemas, want: p.want.Schemas, add: p.addSchema}).extend(); err != nil {
		return err
	}
	ids, err := additions("view version", p.base.Versions, p.want.Versions)
	if err != nil {
		return err
	}
	for _, id := range ids {
		// A server keeps a version's id only if it is the highest so far.
		for held := range p.base.Versions {
			if held > id {
				return fmt.Errorf("view version %d is older than those in the catalog", id)
			}
		}
		p.emit("add-view-version", fields{"view-version": p.want.Versions[id]})
	}
	if p.want.VersionID != p.base.VersionID {
		p.emit("set-current-view-version", fields{"view-version-id": p.want.VersionID})
	}
	return nil
}

// currentVersion leaves out a view's other versions, which such a catalog forgets.
func (p *planner) currentVersion() error {
	p.want.Versions = byID{p.want.VersionID: p.want.Versions[p.want.VersionID]}
	return p.view()
}
