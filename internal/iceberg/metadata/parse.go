package metadata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/icemirror/icemirror/internal/iceberg/jsonscan"
)

// Parse reads plain metadata JSON. The result shares no memory with it.
func Parse(plain []byte) (*Table, error) {
	table, s := &Table{}, jsonscan.New(plain)
	small := map[string]any{
		"format-version": &table.FormatVersion, "table-uuid": &table.TableUUID, "view-uuid": &table.ViewUUID,
		"location": &table.Location, "last-updated-ms": &table.LastUpdatedMS, "last-sequence-number": &table.LastSequence,
		"current-schema-id": &table.CurrentSchemaID, "current-snapshot-id": &table.CurrentSnapshotID,
		"refs": &table.Refs, "metadata-log": &table.MetadataLog, "encryption-keys": &table.EncryptionKeys,
		"statistics": &table.Statistics, "partition-statistics": &table.PartitionStats,
	}
	for key := range s.Members() {
		switch name := string(key); {
		case name == "snapshots":
			table.Snapshots = readSnapshots(s, countLists(plain))
		case name == "properties":
			table.Properties = readProperties(s)
		case small[name] != nil:
			s.Fail(explainJSON(name, json.Unmarshal(s.Raw(), small[name])))
		}
	}
	if err := s.End(); errors.Is(err, errPastLong) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("not Iceberg metadata JSON: %w", err)
	}
	if table.FormatVersion < 1 || table.Location == "" {
		return nil, errors.New("not Iceberg metadata JSON: it has no format-version or no location")
	}
	return table, nil
}

// countLists guesses the number of snapshots. A list that grew step by step would leave several times its size as garbage.
func countLists(plain []byte) int {
	const shortestSnapshot = 64
	return min(bytes.Count(plain, []byte(`manifest-list"`)), len(plain)/shortestSnapshot)
}

func readProperties(s *jsonscan.Scanner) map[string]string {
	if s.Null() {
		return nil
	}
	properties := map[string]string{}
	for key := range s.Members() {
		properties[string(key)] = s.Text()
	}
	return properties
}

func readSnapshots(s *jsonscan.Scanner, expected int) []Snapshot {
	if s.Null() {
		return nil
	}
	snapshots := make([]Snapshot, 0, expected)
	for range s.Items() {
		snapshots = append(snapshots, readSnapshot(s))
	}
	return snapshots
}

func readSnapshot(s *jsonscan.Scanner) (snapshot Snapshot) {
	for key := range s.Members() {
		if s.Null() {
			continue
		}
		switch string(key) {
		case "snapshot-id":
			snapshot.ID = readLong(s, key)
		case "parent-snapshot-id":
			snapshot.ParentID = new(readLong(s, key))
		case "schema-id":
			snapshot.SchemaID = new(int(readLong(s, key)))
		case "timestamp-ms":
			snapshot.TimestampMS = readLong(s, key)
		case "manifest-list":
			snapshot.ManifestList = s.Text()
		case "manifests":
			snapshot.Manifests = []string{}
			for range s.Items() {
				snapshot.Manifests = append(snapshot.Manifests, s.Text())
			}
		case "summary":
			snapshot.Summary = readSummary(s)
		case "key-id":
			snapshot.KeyID = s.Text()
		}
	}
	return snapshot
}

func readSummary(s *jsonscan.Scanner) (summary Summary) {
	for key := range s.Members() {
		switch string(key) {
		case "operation":
			summary.Operation = s.Text()
		case "total-records":
			summary.TotalRecords = countOf(s.Raw())
		case "total-files-size":
			summary.TotalFilesSize = countOf(s.Raw())
		case "total-position-deletes":
			summary.TotalPositionDeletes = countOf(s.Raw())
		case "total-equality-deletes":
			summary.TotalEqualityDeletes = countOf(s.Raw())
		case "added-records":
			summary.AddedRecords = countOf(s.Raw())
		case "source-snapshot-id":
			summary.SourceSnapshotID = countOf(s.Raw())
		}
	}
	return summary
}

// readLong reads the value of a snapshot's member.
func readLong(s *jsonscan.Scanner, key []byte) int64 {
	text := s.Raw()
	value, err := strconv.ParseInt(string(text), 10, 64)
	if errors.Is(err, strconv.ErrRange) {
		s.Fail(pastLong("snapshots."+string(key), string(text)))
	} else if err != nil {
		s.Fail(fmt.Errorf("a snapshot's %s is %.40s, which is no whole number", key, text))
	}
	return value
}

var errPastLong = errors.New("rewrite the table with a writer that keeps to that")

// pastLong says in Iceberg's words what is wrong with an id that a writer drew from all 64 bits.
func pastLong(field, number string) error {
	return fmt.Errorf("its %s is %.40s, and Iceberg allows no number past %d; %w", field, number, int64(math.MaxInt64), errPastLong)
}

// explainJSON names the top-level member that could not be decoded. Nil stays nil.
func explainJSON(name string, err error) error {
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Type.Kind() == reflect.Int64 {
		number := strings.TrimPrefix(mismatch.Value, "number ")
		if _, err := strconv.ParseInt(number, 10, 64); errors.Is(err, strconv.ErrRange) {
			return pastLong(strings.TrimSuffix(name+"."+mismatch.Field, "."), number)
		}
	}
	return fmt.Errorf("%s: %w", name, err)
}
