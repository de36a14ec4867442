package lifecycletest

import "slices"

// Role is the side that a catalog is on.
type Role string

// The two sides.
const (
	Source      Role = "source"
	Destination Role = "destination"
)

// refusal is a step that the product must turn down, with these words and before it changes anything.
type refusal struct {
	role  Role
	kinds []Kind
	step  string
	// format is the one format in which the step is refused, or 0 for all.
	format int
	says   string
}

var withoutOverwrite = []Kind{PlainREST, Gravitino, Java}

// refusals has every step that does not pass. docs/reference/support.md is held to it.
var refusals = []refusal{
	{Destination, []Kind{Nessie}, stepSync, 3, "format version 3"},
	{Destination, []Kind{S3Tables}, stepDrill, 0, "cannot drop a table without deleting its files"},
	{Destination, []Kind{S3Tables}, stepRestoreBeside, 0, "unreferenced file removal"},
	{Destination, withoutOverwrite, stepUndo, 3, "has row ids from"},
	{Source, append([]Kind{OverwriteREST}, withoutOverwrite...), stepStranded, 3, "has row ids from"},
	{Source, []Kind{S3Tables}, stepCreated, 0, "gives a new table a new folder"},
	{Source, []Kind{S3Tables}, stepDropped, 0, "only along with its files"},
	{Destination, []Kind{S3Tables, Hive}, stepOddName, 0, "give the table another name"},
	{Destination, []Kind{Hadoop, Glue, S3Tables}, stepView, 0, "holds only tables"},
	{Destination, []Kind{BigLake}, stepView, 0, "has no views"},
	{Destination, []Kind{Lakekeeper, Gravitino, Nessie}, stepView, 0, "register-view"},
}

// refusalOf returns what the product says if it refuses a step because of this catalog.
func refusalOf(kind Kind, role Role, step string, format int) (says string, refused bool) {
	for _, r := range refusals {
		if r.role == role && r.step == step && slices.Contains(r.kinds, kind) && (r.format == 0 || r.format == format) {
			return r.says, true
		}
	}
	return "", false
}
