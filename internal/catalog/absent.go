package catalog

import (
	"errors"
	"fmt"
)

// ErrNoCatalog means that a database answered, and holds no such catalog until the first Create makes it.
// It is kept apart from ErrNotFound so that a mistyped source does not list as an empty one.
var ErrNoCatalog = errors.New("no catalog is there")

// ErrOtherName is the ErrNoCatalog of a database that holds catalogs by other names.
var ErrOtherName = fmt.Errorf("%w by that name", ErrNoCatalog)
