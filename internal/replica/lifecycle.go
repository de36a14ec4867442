package replica

import (
	"maps"
	"slices"
)

// State is where a replica stands in its life. The spellings are promised to scripts.
type State string

// The states. The table below says what each means, and docs/dev/architecture.md draws them.
const (
	NoReplica      State = "no-replica"
	Seeding        State = "seeding"
	Following      State = "following"
	Held           State = "held"
	Diverged       State = "diverged"
	Unregistered   State = "unregistered"
	NameTaken      State = "name-taken"
	Replaced       State = "replaced"
	Unreadable     State = "unreadable"
	Promoting      State = "promoting"
	Promoted       State = "promoted"
	PromotedByHand State = "promoted-by-hand"
	PromotedLost   State = "promoted-lost"
	FailingBack    State = "failing-back"
	Finishing      State = "finishing"
	Retiring       State = "retiring"
	Retired        State = "retired"
	Unknown        State = "unknown"
)

// Action is a command, or a form of one, that works on a replica.
type Action string

// The actions.
const (
	Sync     Action = "sync"
	Drill    Action = "drill"
	Prune    Action = "prune"
	Repair   Action = "verify --repair"
	Release  Action = "release"
	Restore  Action = "restore"
	Register Action = "restore --register"
	ToSource Action = "restore --to-source"
	Promote  Action = "promote"
	Undo     Action = "promote --undo"
	Failback Action = "failback"
	Finish   Action = "failback --finish"
	Pause    Action = "pause"
	PinPoint Action = "pin"
	Retire   Action = "retire"
	Grant    Action = "access apply"
)

// stage is a row of the lifecycle.
type stage struct {
	// is and wayOn make up a refusal. In them, SOURCE and TABLE stand for the replica's two names.
	is, wayOn string
	// moves are the actions that lead to another state, and stays those that are allowed and do not.
	moves map[Action]State
	stays []Action
}

const waysBack = "to take its commits to the source, run `icemirror failback TABLE`, and then `icemirror failback TABLE --finish`; " +
	"if the writers never left the source, run `icemirror promote TABLE --undo`"

var lifecycle = map[State]stage{
	NoReplica: {
		is:    "it has no replica yet",
		wayOn: "run `icemirror sync SOURCE`",
		moves: map[Action]State{Sync: Following},
	},
	Seeding: {
		is:    "its first copy has not been published",
		wayOn: "finish it with `icemirror sync SOURCE`",
		moves: map[Action]State{Sync: Following, Retire: Retired},
		stays: []Action{Release, Pause},
	},
	Following: {
		is:    "it is a replica that follows its source",
		wayOn: "`icemirror sync SOURCE` brings it up to date",
		moves: map[Action]State{Promote: Promoted, Restore: Held, Pause: Held, Retire: Retired},
		stays: []Action{Sync, Drill, Prune, Repair, Release, Register, ToSource, PinPoint, Grant},
	},
	Held: {
		is:    "replication is held",
		wayOn: "to go on, run `icemirror release TABLE`",
		moves: map[Action]State{Release: Following, Promote: Promoted, Retire: Retired},
		stays: []Action{Drill, Prune, Repair, Restore, Register, ToSource, Pause, PinPoint, Grant},
	},
	Diverged: {
		is: "the replica has " + foreignCommit,
		wayOn: "to set that aside, run `icemirror restore TABLE --at 0s`; " +
			"to make the table a primary with it, run `icemirror promote TABLE`",
		moves: map[Action]State{Restore: Held, Promote: Promoted},
		stays: []Action{Drill, Repair, Release, Register, Pause, PinPoint, Grant},
	},
	Unregistered: {
		is:    "the destination catalog has lost it",
		wayOn: "run `icemirror sync SOURCE` or, with no source, `icemirror restore TABLE --register`",
		moves: map[Action]State{Sync: Following, Register: Following, Restore: Held, Retire: Retired},
		stays: []Action{Prune, Repair, Release, ToSource, Pause, PinPoint},
	},
	NameTaken: {
		is:    "the destination has a table TABLE that is not a replica",
		wayOn: "rename or drop that one, or give the replica another name with `as`, and run `icemirror sync SOURCE`",
		moves: map[Action]State{Sync: Following, Retire: Retired},
		stays: []Action{Prune, Repair, Release, Pause, PinPoint},
	},
	Replaced: {
		is:    "its name has gone to the replica of a newer table",
		wayOn: "`icemirror sync` follows that one, and `icemirror restore TABLE --at TIME --as NAME` brings this one back",
		moves: map[Action]State{Retire: Retired},
		stays: []Action{Prune, Repair, Release, PinPoint},
	},
	Unreadable: {
		is:    "the replica's metadata file is lost or damaged",
		wayOn: "run `icemirror verify TABLE --repair` or, with no source, go back with `icemirror restore TABLE --at TIME`",
		moves: map[Action]State{Repair: Following, Restore: Held, Retire: Retired},
		stays: []Action{Pause, PinPoint},
	},
	Promoting: {
		is:    "a promotion has stopped replication, but the catalog's table is not a primary",
		wayOn: "finish it with `icemirror promote TABLE`, or end it with `icemirror promote TABLE --undo`",
		moves: map[Action]State{Promote: Promoted, Register: Promoted, Undo: Following},
		stays: []Action{Grant},
	},
	Promoted: {
		is:    "the replica was promoted and is a primary now",
		wayOn: waysBack,
		moves: map[Action]State{Failback: FailingBack, Finish: Following, Undo: Following},
		stays: []Action{Promote, Register, Grant},
	},
	PromotedByHand: {
		is:    "the table says that it is a primary, and its receipts record no promotion",
		wayOn: "confirm it with `icemirror promote TABLE`, or follow the source again with `icemirror promote TABLE --undo`",
		moves: map[Action]State{Promote: Promoted, Undo: Following},
		stays: []Action{Register, Grant},
	},
	PromotedLost: {
		is: "it was promoted, and the destination has since lost the table or its name",
		wayOn: "bring it back with `icemirror restore TABLE --register`, or follow the source again with `icemirror promote TABLE --undo`; " +
			"a rename or a drop that was meant can wait for the failback",
		moves: map[Action]State{Register: Promoted, Undo: Following, Finish: Following},
	},
	FailingBack: {
		is:    "the replica was promoted, and the old primary follows it",
		wayOn: "once its writers have stopped, run `icemirror failback TABLE --finish`",
		moves: map[Action]State{Finish: Following, Undo: Following},
		stays: []Action{Promote, Failback, Register, Grant},
	},
	Finishing: {
		is:    "a failback stopped half way through its finish",
		wayOn: "run `icemirror failback TABLE --finish` again or, if the source is gone, `icemirror promote TABLE`",
		moves: map[Action]State{Finish: Following, Promote: Promoted},
		stays: []Action{Register, Grant},
	},
	Retiring: {
		is:    "it is being retired",
		wayOn: "if that broke off, finish it with `icemirror retire TABLE --reason TEXT`",
		moves: map[Action]State{Retire: Retired},
	},
	Retired: {
		is:    "its replica was retired",
		wayOn: "to copy the source's table afresh, run `icemirror release TABLE`; to do without, leave it out of tables",
		moves: map[Action]State{Release: Unregistered},
		stays: []Action{Prune, Retire},
	},
	Unknown: {
		is:    "its state cannot be told",
		wayOn: "once that is mended, run `icemirror sync SOURCE`",
		// The receipts are enough for it, and the catalog may be what is under attack.
		stays: []Action{Pause},
	},
}

// States returns every state, sorted.
func States() []State { return slices.Sorted(maps.Keys(lifecycle)) }

// Moves returns the actions that lead out of the state, and where to.
func (s State) Moves() map[Action]State { return maps.Clone(lifecycle[s].moves) }

// IsPromoted reports whether a promotion has begun and not ended. The files then belong to the table's writers.
func (s State) IsPromoted() bool {
	return slices.Contains([]State{Promoting, Promoted, PromotedByHand, PromotedLost, FailingBack, Finishing}, s)
}

// IsFullyPromoted is true only while both the receipts and the table say so.
func (s State) IsFullyPromoted() bool { return s == Promoted || s == FailingBack }
