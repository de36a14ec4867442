package orc

import "google.golang.org/protobuf/encoding/protowire"

// message is a protobuf message. ORC's few fields are read by number, which spares generated code.
type message []byte

// each visits the values of one field: a number, or else the bytes of a string, message or packed list.
func (m message) each(field protowire.Number, visit func(number uint64, body message) error) error {
	for len(m) > 0 {
		found, wire, start := protowire.ConsumeTag(m)
		if start < 0 {
			return errDamaged
		}
		// ORC has no groups, and skipping one recurses.
		if wire == protowire.StartGroupType {
			return errDamaged
		}
		size := protowire.ConsumeFieldValue(found, wire, m[start:])
		if size < 0 {
			return errDamaged
		}
		var err error
		switch value := m[start : start+size]; {
		case found == field && wire == protowire.VarintType:
			number, _ := protowire.ConsumeVarint(value)
			err = visit(number, nil)
		case found == field && wire == protowire.BytesType:
			body, _ := protowire.ConsumeBytes(value)
			err = visit(0, body)
		}
		if err != nil {
			return err
		}
		m = m[start+size:]
	}
	return nil
}

// numbers reads fields 1, 2, 3 and so on. Absent ones are zero. All are counts, sizes
// or kinds, and refusing absurd ones here keeps sums of them from overflowing.
func (m message) numbers(into ...*int64) error {
	for i, target := range into {
		err := m.each(protowire.Number(i+1), func(number uint64, _ message) error {
			*target = int64(number)
			if number > 1<<56 {
				return errDamaged
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// list reads a repeated field of strings or messages.
func (m message) list(field protowire.Number) (items []message, err error) {
	err = m.each(field, func(_ uint64, body message) error {
		items = append(items, body)
		if len(items) > maxListItems {
			return errTooLarge
		}
		return nil
	})
	return items, err
}

// numberList reads a repeated field of numbers, packed or not.
func (m message) numberList(field protowire.Number) (items []uint64, err error) {
	err = m.each(field, func(number uint64, packed message) error {
		if packed == nil {
			items = append(items, number)
		}
		for len(packed) > 0 && len(items) <= maxListItems {
			number, size := protowire.ConsumeVarint(packed)
			if size < 0 {
				return errDamaged
			}
			items, packed = append(items, number), packed[size:]
		}
		if len(items) > maxListItems {
			return errTooLarge
		}
		return nil
	})
	return items, err
}
