// Package draft makes the text of a first config, from flags, answers and other programs' files. It writes no file.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/config"
)

// DefaultSigningKey lies beside the config.
const DefaultSigningKey = "audit.key"

// Request is what the user says. Its relative paths start at the working folder.
type Request struct {
	// Path is where the config will be.
	Path                string
	Source, Destination Side
	Warehouse           string
	// Tables are patterns. None means all.
	Tables     []string
	SigningKey string
}

// Draft is a config that loads.
type Draft struct {
	Text []byte
	// Config is Text as loaded, with the secrets that were taken out of it.
	Config    *config.Config
	LeftOut   []LeftOut
	Variables []Variable
}

// LeftOut is a key in another program's file that icemirror does not use.
type LeftOut struct {
	File string `json:"file"`
	Key  string `json:"key"`
}

// content is what a config's text is made from. Values are as a config has them, with ${NAME} for a variable.
type content struct {
	Source, Destination config.Properties
	Warehouse           string
	Tables              []string
	SigningKey          string
}

// Make checks a request, and returns its config. No error holds a secret.
func Make(r Request) (*Draft, error) {
	source, leftAtSource, err := r.Source.properties("source")
	if err != nil {
		return nil, err
	}
	destination, leftAtDestination, err := r.Destination.properties("destination")
	if err != nil {
		return nil, err
	}
	if err := nameDestination(source, destination); err != nil {
		return nil, err
	}
	if err := checkWarehouse(r.Warehouse, destination); err != nil {
		return nil, err
	}
	c := content{Source: source, Destination: destination, Warehouse: r.Warehouse, SigningKey: literal(r.SigningKey)}
	for _, pattern := range r.Tables {
		c.Tables = append(c.Tables, literal(pattern))
	}
	var secrets secrets
	secrets.takeFrom("source", source)
	secrets.takeFrom("destination", destination)
	if err := c.anchorPaths(r.Path, secrets); err != nil {
		return nil, err
	}
	d, err := c.load(r.Path, secrets)
	if err != nil {
		return nil, err
	}
	d.LeftOut = slices.Concat(leftAtSource, leftAtDestination)
	return d, nil
}

// Read loads a config that exists, even if some of its variables are not set.
func Read(path string) (*Draft, error) {
	text, err := config.ReadFile(path)
	if err != nil {
		return nil, &config.Error{File: path, Cause: err}
	}
	return parse(path, text, nil)
}

// nameDestination never leaves a SQL catalog's name to its default, under which the user's engines would find no replica.
func nameDestination(source, destination config.Properties) error {
	if source["type"] == "sql" {
		source["name"] = cmp.Or(source["name"], "default")
	}
	if destination["type"] != "sql" {
		return nil
	}
	if destination["name"] = cmp.Or(destination["name"], source["name"]); destination["name"] == "" {
		return errors.New("the destination's SQL catalog needs the name that your engines will call it by; give it with --destination-name")
	}
	return nil
}

func checkWarehouse(warehouse string, destination config.Properties) error {
	switch {
	case warehouse == "" && destination["warehouse"] == "":
		return errors.New("give the folder for the replicas with --warehouse, as in s3://bucket/warehouse")
	case len(passwordsIn(warehouse)) > 0:
		return errors.New("--warehouse holds a secret; give the folder alone, and the credentials with --destination KEY=VALUE")
	}
	return nil
}

// anchorPaths makes relative paths absolute if the config lies in another folder, at which the loader would start them.
func (c *content) anchorPaths(path string, secrets secrets) error {
	here, err := os.Getwd()
	if folder, _ := filepath.Abs(filepath.Dir(path)); err != nil || folder == here {
		return err
	}
	asIfHere, err := c.load(filepath.Base(path), secrets)
	if err != nil {
		return err
	}
	anchored := func(value, loaded string) string {
		if value == "" || reference.MatchString(value) {
			return value
		}
		return literal(loaded)
	}
	loaded := asIfHere.Config
	for key, value := range c.Source {
		c.Source[key] = anchored(value, cmp.Or(loaded.Source.Catalog[key], loaded.Source.Storage[key]))
	}
	for key, value := range c.Destination {
		c.Destination[key] = anchored(value, cmp.Or(loaded.Destination.Catalog[key], loaded.Destination.Storage[key]))
	}
	c.Warehouse = anchored(c.Warehouse, loaded.Destination.Warehouse)
	c.SigningKey = anchored(c.SigningKey, loaded.SigningKey)
	return nil
}

func (c *content) load(path string, secrets secrets) (*Draft, error) {
	text, err := c.render()
	if err != nil {
		return nil, err
	}
	d, err := parse(path, text, secrets)
	if located, ok := errors.AsType[*config.Error](err); ok {
		// The line is of no use in a file that was never written.
		return nil, fmt.Errorf("the config would not load: %w", located.Cause)
	}
	return d, err
}

// literal escapes text that holds no variable.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }
