package replica_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/icemirror/icemirror/internal/replica"
)

func TestThePictureInTheDocsIsTheLifecycle(t *testing.T) {
	page, err := os.ReadFile("../../docs/dev/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	var drawn, want []string
	for _, arrow := range regexp.MustCompile(`(?m)^  (\w+ --> .*)$`).FindAllStringSubmatch(string(page), -1) {
		drawn = append(drawn, strings.ReplaceAll(arrow[1], "_", "-"))
	}
	for _, state := range replica.States() {
		for action, next := range state.Moves() {
			want = append(want, fmt.Sprintf("%s --> %s: %s", state, next, action))
		}
		if !strings.Contains(string(page), "| `"+string(state)+"` |") {
			t.Errorf("%s is not explained", state)
		}
	}
	slices.Sort(drawn)
	slices.Sort(want)
	if !slices.Equal(drawn, want) {
		t.Errorf("the picture has\n%s\nand the code\n%s", strings.Join(drawn, "\n"), strings.Join(want, "\n"))
	}
}

func TestARefusalQuotesNamesForAShell(t *testing.T) {
	got := replica.Refuse(replica.Held, "a.b", "it's.$(x) y", "").Error()
	if want := `icemirror release 'it'\''s.$(x) y'`; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPinsKeepTheNamesThatWereStored(t *testing.T) {
	for name, want := range map[string]replica.Pin{
		"guard:12":             {Kind: replica.GuardPin, Version: 12},
		"group:shop:3":         {Kind: replica.GroupPin, Label: "shop", Version: 3},
		"restore:a.`b:c`:0":    {Kind: replica.RestorePin, Label: "a.`b:c`"},
		"drill:abc":            {Kind: replica.DrillPin, Label: "abc"},
		"diverged:4":           {Kind: replica.DivergedPin, Version: 4},
		"successor":            {Kind: replica.SuccessorPin},
		"stranded:x.y":         {Kind: replica.StrandedPin, Label: "x.y"},
		"guard:of a later day": {Kind: "guard:of a later day"},
	} {
		if got := replica.PinNamed(name); got != want || got.Name() != name {
			t.Errorf("%s is read as %+v, and written as %s", name, got, got.Name())
		}
	}
}

func TestEachStatesNextStepIsACommand(t *testing.T) {
	for _, state := range replica.States() {
		if next := state.Next("", "s.a", "s.a"); next != "" && !strings.HasPrefix(next, "icemirror ") {
			t.Errorf("%s leads to %q", state, next)
		}
	}
}
