package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

var (
	// fileKey matches the catalog and storage keys whose values are local files.
	fileKey = regexp.MustCompile(`(?:^|[.-])(?:ca-?(?:bundle|cert|file)|key-?(?:path|file))$|` +
		`(?:^|[.-])(?:credentials?|token|certificate)[-_](?:path|file)$|^ssl\.client\.(?:cert|key)$`)
	// notAFile matches a switch or inline PEM under such a key.
	notAFile = regexp.MustCompile(`^(?i:true|false|)$|-----BEGIN`)
	// sqliteURI takes SQLAlchemy's, JDBC's and SQLite's own spellings, and a bare file name.
	sqliteURI = regexp.MustCompile(`^(?i:sqlite3?(?:\+\w+)?:(?:///?)?|jdbc:sqlite:)?(file:(?://(?:localhost)?)?)?([^?]+)(\?.*)?$`)
	// otherDatabase matches a URI with another scheme, a MySQL DSN or PostgreSQL's key=value form.
	otherDatabase = regexp.MustCompile(`^[^/]*[:=@]`)
)

func (l *loader) resolvePaths() error {
	c := l.config
	errs := []error{
		l.resolve("state", &c.State, l.localPath),
		l.resolve("web-config-file", &c.WebConfigFile, l.localPath),
		l.resolve("signing-key", &c.SigningKey, l.localPath),
		l.resolve("destination.warehouse", &c.Destination.Warehouse, l.storeLocation),
		l.resolve("temporal.ca-file", &c.Temporal.CAFile, l.localPath),
		l.resolve("temporal.cert-file", &c.Temporal.CertFile, l.localPath),
		l.resolve("temporal.key-file", &c.Temporal.KeyFile, l.localPath),
		l.resolveReadFrom(),
		l.resolveHooks(),
	}
	for i := range c.Source.Allow {
		path := itemPath("source.allow", i)
		if c.Source.Allow[i] == "" {
			return l.fault(path, "is empty; give a bucket or folder, or remove it")
		}
		errs = append(errs, l.resolve(path, &c.Source.Allow[i], l.location))
	}
	errs = append(errs, l.resolveProperties("source.kms", c.Source.KMS), l.resolveProperties("destination.kms", c.Destination.KMS))
	for _, s := range l.sides() {
		errs = append(errs, l.resolveProperties(s.name+".catalog", s.catalog), l.resolveProperties(s.name+".storage", *s.storage))
		s.shareStorageKeys()
	}
	return cmp.Or(errs...)
}

// resolve replaces a value that is set.
func (l *loader) resolve(path string, value *string, with func(string) (string, error)) error {
	if *value == "" {
		return nil
	}
	resolved, err := with(*value)
	if err != nil {
		return l.fault(path, "cannot be %q: %w", withoutPasswords(*value), err)
	}
	*value = resolved
	return nil
}

func (l *loader) resolveReadFrom() error {
	given := l.config.Source.ReadFrom
	seen := map[string]int{}
	for _, recorded := range slices.Sorted(maps.Keys(given)) {
		path, actual := "source.read-from."+recorded, given[recorded]
		if actual == "" || recorded == "" {
			return l.fault(path, "needs both a recorded prefix and the place where it is really found")
		}
		place := uri.Canonical(trimSlashes(recorded))
		if other, twice := seen[place]; twice {
			return l.fault(path, "is the same prefix as the one on line %d; keep one of the two", other)
		}
		seen[place] = l.lines[path]
		if err := l.resolve(path, &actual, l.storeLocation); err != nil {
			return err
		}
		delete(given, recorded)
		given[trimSlashes(recorded)] = actual
	}
	return nil
}

func (l *loader) resolveProperties(path string, properties Properties) error {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		var err error
		value := properties[key]
		switch kind := properties["type"]; {
		case fileKey.MatchString(key) && !notAFile.MatchString(value):
			err = l.resolve(path+"."+key, &value, l.localPath)
		case key == "uri" && kind == typeSQL:
			err = l.resolve(path+"."+key, &value, l.databaseURI)
		case key == "warehouse" && slices.Contains([]string{typeSQL, typeHadoop, typeGlue, typeHive}, kind):
			// To the other types, a warehouse is a name that the service must get as typed.
			err = l.resolve(path+"."+key, &value, l.location)
		}
		if err != nil {
			return err
		}
		properties[key] = value
	}
	return nil
}

// localPath makes a file's path absolute.
func (l *loader) localPath(path string) (string, error) {
	switch u := uri.Parse(path); {
	case u.Scheme == uri.File && u.Authority != "":
		return "", errors.New("write file:/// with three slashes and an absolute path, or a plain path")
	case u.Scheme == uri.File:
		return filepath.Clean("/" + u.Key), nil
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	case u.Scheme != "":
		return "", errors.New("it must be on local disk")
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	return filepath.Join(l.folder, strings.TrimPrefix(path, "file:")), nil
}

// location makes a folder a URI with no trailing slash.
func (l *loader) location(folder string) (string, error) {
	switch u := uri.Parse(folder); {
	case strings.HasPrefix(folder, "arn:"):
		return "", errors.New("give a folder such as s3://bucket/warehouse, not an ARN")
	case u.Scheme == "" || u.Scheme == uri.File:
		path, err := l.localPath(folder)
		return "file://" + filepath.ToSlash(path), err
	case u.Authority == "" && hasStore(folder):
		return "", fmt.Errorf("it names no bucket; write %s://BUCKET/FOLDER", u.Scheme)
	}
	return trimSlashes(folder), nil
}

// storeLocation is location, for a folder that we read or write ourselves.
func (l *loader) storeLocation(folder string) (string, error) {
	folder, err := l.location(folder)
	if err == nil && !hasStore(folder) {
		err = errors.New("give a local folder, or one on s3://, gs:// or abfss://")
	}
	return folder, err
}

// hasStore reports whether icemirror has a back end for the folder's scheme.
func hasStore(folder string) bool {
	return slices.Contains([]string{uri.File, uri.S3, uri.GCS, uri.Azure}, uri.Parse(folder).Scheme)
}

// trimSlashes leaves a root, such as file:///, whole.
func trimSlashes(folder string) string {
	if trimmed := strings.TrimRight(folder, "/"); trimmed != "" && !strings.HasSuffix(trimmed, ":") {
		return trimmed
	}
	return folder
}

// databaseURI spells every SQLite database as sqlite:////absolute/path, and leaves others alone.
// That form has no escapes, so a path with a ?, which would end it, gets the file: form.
func (l *loader) databaseURI(address string) (string, error) {
	parts := sqliteURI.FindStringSubmatch(address)
	if parts == nil || otherDatabase.MatchString(parts[2]) {
		return address, nil
	}
	path, options := parts[2], parts[3]
	// Only SQLite's own file: form is percent-encoded.
	if decoded, err := url.PathUnescape(path); err == nil && parts[1] != "" {
		path = decoded
	}
	path, err := l.localPath(path)
	if path = filepath.ToSlash(path); strings.Contains(path, "?") {
		return "file:" + (&url.URL{Path: path}).EscapedPath() + options, err
	}
	return "sqlite:///" + path + options, err
}
