package ledger

import (
	"slices"
	"strings"
)

// compact returns an equal summary in which each repeated name or path is held once, since a process keeps
// one for every replica. It changes nothing that s points to. Folder is the ledger's.
func (s Summary) compact(folder string) *Summary {
	if len(s.Publishing) == 0 {
		s.Publishing = nil
	}
	if s.Origin == nil || s.Published == nil {
		return &s
	}
	origin, point := *s.Origin, *s.Published
	s.Origin, s.Published, s.Recent, s.Homes = &origin, &point, slices.Clone(s.Recent), slices.Clone(s.Homes)

	wholes := [...]string{folder, point.Metadata, point.Source.Metadata, point.Source.Table}
	share := func(text *string) {
		for _, whole := range wholes {
			if at := strings.Index(whole, *text); at >= 0 {
				*text = whole[at : at+len(*text)]
				return
			}
		}
	}
	for _, text := range [...]*string{
		&origin.UUID, &origin.Source, &origin.Folder, &origin.Location, &point.Pointer, &point.Table, &point.Source.Home,
	} {
		share(text)
	}
	for i := range s.Homes {
		share(&s.Homes[i])
	}
	if last := len(s.Recent) - 1; last >= 0 {
		share(&s.Recent[last].Metadata)
	}
	return &s
}
