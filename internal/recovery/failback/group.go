package failback

import (
	"fmt"
	"slices"

	"github.com/icemirror/icemirror/internal/replica"
)

// keepTogether stops a group from having primaries at both sites by accident: if one member has failed, the
// others wait. Members that are named apart from the rest go on, with a warning. Command has a %s for a name.
func keepTogether(unit []*table, selected replica.Selection, command string) {
	group := unit[0].replica.Settings.Group
	if group == "" {
		return
	}
	// A replica that has lost its name to another is no member any more.
	stopped := slices.DeleteFunc(slices.Clone(unit), func(t *table) bool {
		return t.Status != replica.Failed || !t.replica.State.IsPromoted() || slices.Contains(selected.Former, t.replica)
	})
	replica.Step(unit, func(t *table) error {
		// Two replicas of one name cannot be named apart.
		failed := slices.IndexFunc(stopped, func(other *table) bool { return other.replica.Name.String() != t.replica.Name.String() })
		// A table whose finish is half done has no primary at all, and must not wait.
		if failed >= 0 && t.replica.State != replica.Finishing {
			alone := fmt.Sprintf(command, t.argument())
			return fmt.Errorf("it waits for %s, which is in the same group; to go on without that, run `icemirror %s`",
				stopped[failed].Table, alone)
		}
		for _, mate := range selected.OtherMembers {
			if mate.Settings.Group == group && mate.State.IsPromoted() {
				t.Warn("%s stays promoted, so the group %s has primaries at both sites, and gets no new cut until that ends",
					mate.Name, group)
			}
		}
		return nil
	})
}

func (o Operator) finishTogether(unit []*table, selected replica.Selection) {
	if o.Finish {
		keepTogether(unit, selected, "failback %s --finish")
	}
}
