package resttest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/icemirror/icemirror/internal/iceberg/uri"
)

// polaris follows an internal catalog of Apache Polaris at the tag apache-polaris-1.7.0, whose one allowed location is the warehouse.
// A function cited without a class is in LocalIcebergCatalog.java. The defaults are those of FeatureConfiguration.java.
type polaris struct{ reference }

func forbidden(format string, args ...any) error {
	return failure{http.StatusForbidden, "ForbiddenException", fmt.Sprintf(format, args...)}
}

func illegal(format string, args ...any) error {
	return failure{http.StatusBadRequest, "IllegalArgumentException", fmt.Sprintf(format, args...)}
}

// CatalogConfigHandler.getConfig gives the catalog's properties as defaults.
func (p polaris) configuration() (defaults, overrides map[string]string) {
	return map[string]string{"default-base-location": p.options.Warehouse},
		map[string]string{"prefix": "lake", "namespace-separator": "%1F"}
}

// EntityNameValidator.validateName, which IcebergCatalogAdapter calls to create, register and rename.
func (polaris) admitName(name key) error {
	for _, part := range append(strings.Split(name.namespace, separator), name.name) {
		if strings.ContainsAny(part, "/\\:*?\"<>|#+`") || strings.ContainsFunc(part, unicode.IsControl) || strings.TrimSpace(part) != part {
			return illegal("Entity name must not contain such characters: %s", part)
		}
	}
	return nil
}

// resolveNamespaceLocation appends the name as it is, and validateNamespaceLocation allows no other place.
func (p polaris) placeNamespace(namespace, asked string) (string, error) {
	location := withSlash(p.folderOf(namespace))
	if asked != "" && withSlash(asked) != location {
		return "", illegal("Namespace %s has a custom location, which is not enabled. Expected location: [%s]", namespace, location)
	}
	parent := parentOf(namespace)
	return location, p.apartFromSiblings(key{parent, strings.TrimPrefix(namespace[len(parent):], separator)}, location)
}

// RbacOperationSemantics gives each operation its privilege.
func (p polaris) authorize(operation, privilege string) error {
	if slices.Contains(p.options.Lacks, privilege) {
		return forbidden("Principal 'test' with activated PrincipalRoles '[test]' and activated grants via '[test]' "+
			"is not authorized for op %s", operation)
	}
	return nil
}

func (p polaris) admitOverwrite(key) error {
	return p.authorize("REGISTER_TABLE_OVERWRITE", "TABLE_FULL_METADATA")
}

func (p polaris) admitListOfViews() error { return p.authorize("LIST_VIEWS", "VIEW_LIST") }

func (polaris) apply(b *builder, update object) error {
	// ReservedProperties.removeReservedProperties, from IcebergCatalogAdapter.updateTable.
	for _, name := range propertiesIn(update) {
		if strings.HasPrefix(name, "polaris.") && !strings.HasPrefix(name, "polaris.config.") {
			return illegal("Property '%s' matches reserved prefix 'polaris.'", name)
		}
	}
	err := b.apply(update)
	if errors.Is(err, errStale) {
		// CatalogHandlerUtils.commit does not turn this into a conflict, as Iceberg's own handler does.
		return failure{http.StatusBadRequest, "RetryableValidationException", err.Error()}
	}
	return err
}

// admit follows registerNewTable, overwriteRegisteredTable, registerView and both doCommit. None of them compares UUIDs.
func (p polaris) admit(c change) error {
	// PolarisStorageConfigurationInfo.forEntityPath takes the nearest location. A view's entity records none.
	allowed := p.folderOf(c.name.namespace)
	if c.old.Location != "" && !c.old.view {
		allowed = c.old.folder
	}
	folders := c.next.folders()
	moved := !c.commit || !slices.Equal(folders, c.old.folders())
	paths := append(c.next.directFiles(), c.next.Location)
	if moved {
		paths = append(paths, folders...)
	}
	for _, path := range paths {
		// LocationRestrictions.validate
		if !below(path, allowed) {
			return forbidden("Invalid locations '[%s]' for identifier '%s': %[1]s is not in the list of allowed locations: [%[3]s]",
				path, c.name, allowed)
		}
	}
	if !moved {
		return nil
	}
	for _, folder := range folders {
		if err := p.apartFromSiblings(c.name, folder); err != nil {
			return err
		}
	}
	// validateMetadataFileInTableDir
	if !below(c.next.Location, c.next.folder) {
		return fmt.Errorf("metadata location %s is not allowed outside of table location %s", c.next.Location, c.next.folder)
	}
	return nil
}

// validateNoLocationOverlap looks only at the other tables and namespaces of the same parent.
func (p polaris) apartFromSiblings(name key, location string) error {
	var taken []string
	for other, held := range p.entries {
		if other.namespace == name.namespace && other != name && !held.view {
			taken = append(taken, held.folder)
		}
	}
	for namespace := range p.namespaces {
		if parentOf(namespace) == name.namespace && uri.Base(strings.ReplaceAll(namespace, separator, "/")) != name.name {
			taken = append(taken, p.folderOf(namespace))
		}
	}
	for _, other := range taken {
		if overlap(location, other) {
			return forbidden("Unable to create entity at location '%s' "+
				"because it conflicts with existing table or namespace at location '%s'",
				location, other)
		}
	}
	return nil
}

// dropView purges, since PURGE_VIEW_METADATA_ON_DROP is on, and dropTableLike refuses that, since DROP_WITH_PURGE_ENABLED is off.
func (polaris) purges(name key, held entry, purgeRequested string) (bool, error) {
	if held.view || purgeRequested == "true" {
		return false, forbidden("Unable to purge entity: %s. "+
			"To enable this feature, set the Polaris configuration DROP_WITH_PURGE_ENABLED "+
			"or the catalog configuration polaris.config.drop-with-purge.enabled", name.name)
	}
	return false, nil
}
