package limit

const (
	// recordBytes is about what a record takes in memory, beside its text.
	recordBytes = 64
	// The records of an ordinary file take less than usualGrowth times its size, plus usualBytes.
	usualGrowth = 16
	usualBytes  = 2 * mib
)

// Tally adds up what a reader keeps of records.
type Tally struct {
	limit Limit
	total int64
	// rehearse is run once, when the total passes usual.
	rehearse func(*Tally) error
	usual    int64
}

// NewTally returns a tally that refuses when it reaches the limit.
func (l Limit) NewTally() *Tally { return &Tally{limit: l} }

// NewFileTally returns a tally that refuses early, so that many small files cannot fill the memory together.
// When the records outgrow their file, rehearse must add them all to another tally, and keep none.
func (l Limit) NewFileTally(fileSize int, rehearse func(*Tally) error) *Tally {
	return &Tally{limit: l, rehearse: rehearse, usual: usualGrowth*int64(fileSize) + usualBytes}
}

// Add counts a record that holds so many bytes of text.
func (t *Tally) Add(text int) error {
	t.total += recordBytes + int64(text)
	if rehearse := t.rehearse; rehearse != nil && t.total > t.usual {
		t.rehearse = nil
		if err := rehearse(t.limit.NewTally()); err != nil {
			return err
		}
	}
	return t.limit.Check(t.total)
}
