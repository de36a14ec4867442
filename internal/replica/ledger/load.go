package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/icemirror/icemirror/internal/store/spill"
	"github.com/icemirror/icemirror/state"
)

const (
	loadMemory = 16 << 20
	// loadReceipts bounds the receipts that a load holds, which it does without their files.
	loadReceipts = 20_000
	// loading stands for the digest while the index has files beyond its head. No receipt
	// ends with it, so an index that a crash leaves in that state is built again.
	loading = "unfinished load"
)

// sortAbove is the size of the receipts of about 50,000 files. Tests lower it.
var sortAbove int64 = 16 << 20

// load indexes many receipts' files in the order of their paths. In the receipts' own
// order, each file of a large replica would have two pages read from disk and written back.
type load struct {
	ledger *Ledger
	// held are receipts that only add files. Summary is what they lead to, but for its counts of files.
	held    []*state.Receipt
	summary Summary
	files   *spill.Sorter
}

// absorbAll adds stored receipts to an index that nobody reads meanwhile.
func (l *Ledger) absorbAll(ctx context.Context, stored []Stored) error {
	var size int64
	for _, receipt := range stored {
		size += receipt.Size
	}
	if size <= sortAbove {
		return l.Read(ctx, stored, l.absorb)
	}
	d := &load{ledger: l, summary: l.Summary(), files: spill.NewSorter(loadMemory)}
	err := l.Read(ctx, stored, func(receipts []*state.Receipt) error {
		for _, receipt := range receipts {
			if err := d.add(ctx, receipt); err != nil {
				return err
			}
		}
		return nil
	})
	// The receipts before a damaged one still count.
	return cmp.Or(d.flush(ctx), err)
}

func (d *load) add(ctx context.Context, receipt *state.Receipt) error {
	// These remove files or count them, so all earlier ones must be in the index.
	needsFiles := slices.Contains([]state.Kind{state.Replace, state.Prune, state.Pruned, state.Plan}, receipt.Kind)
	if !needsFiles && len(d.held) < loadReceipts && d.summary.advance(receipt) == nil {
		for _, file := range receipt.Files {
			d.files.Add(encodeForSorting(Record{file, receipt.Number}, d.files.Len()))
		}
		receipt.Files = nil
		d.held = append(d.held, receipt)
		return nil
	}
	if err := d.flush(ctx); err != nil {
		return err
	}
	err := d.ledger.absorb([]*state.Receipt{receipt})
	d.summary = d.ledger.Summary()
	return err
}

// flush indexes the files, and with the last of them their receipts.
func (d *load) flush(ctx context.Context) error {
	held, files := d.held, d.files
	defer files.Close()
	d.held, d.files = nil, spill.NewSorter(loadMemory)
	if len(held) == 0 {
		return nil
	}
	head := d.ledger.Summary().Digest
	indexed := head
	var records []Record
	for encoded, err := range files.Sorted() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		records = append(records, decodeSorted(encoded))
		if len(records) < transactionFiles {
			continue
		}
		_, err := d.ledger.edit(indexed, func(t *tables) error {
			t.summary.Digest = loading
			return t.addSorted(records)
		})
		if err != nil {
			return err
		}
		indexed, records = loading, records[:0]
	}
	summary, err := d.ledger.edit(indexed, func(t *tables) (err error) {
		t.summary.Digest = head
		err = t.addSorted(records)
		for i := 0; i < len(held) && err == nil; i++ {
			err = t.apply(held[i])
		}
		return err
	})
	if err == nil {
		d.ledger.summary.Store(summary.compact(d.ledger.folder))
	}
	return err
}

func (t *tables) addSorted(records []Record) error {
	// bbolt would leave each page half empty.
	t.files.FillPercent = 0.9
	for _, record := range records {
		if err := t.add(record); err != nil {
			return err
		}
	}
	return nil
}

const turnSize, pathLengthSize = 8, 4

// encodeForSorting returns a string that sorts by path and then by turn, so that a file's last record wins.
func encodeForSorting(record Record, turn int) string {
	rest := binary.BigEndian.AppendUint64(make([]byte, 0, 2*usualValue), uint64(turn))
	rest = binary.BigEndian.AppendUint32(record.pack(rest), uint32(len(record.Path)))
	return record.Path + "\x00" + string(rest)
}

func decodeSorted(encoded string) (record Record) {
	end := len(encoded) - pathLengthSize
	length := binary.BigEndian.Uint32([]byte(encoded[end:]))
	record.unpack(encoded[:length], []byte(encoded[length+1+turnSize:end]))
	return record
}
