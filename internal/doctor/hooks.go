package doctor

import "os/exec"

// checkHooks only looks for the programs: to run one would move the writers.
func (e *exam) checkHooks() {
	e.checkHook("hooks.promoted", e.Config.Hooks.Promoted)
	e.checkHook("hooks.failed-back", e.Config.Hooks.FailedBack)
}

func (e *exam) checkHook(check string, args []string) {
	if len(args) == 0 {
		return
	}
	if path, err := exec.LookPath(args[0]); err != nil {
		e.note(check, Warning, err.Error(),
			"make it an executable file on the machine that will run the failover, and give each argument as an item of the list")
	} else {
		e.note(check, OK, path+" is executable; it was not run", "")
	}
}
