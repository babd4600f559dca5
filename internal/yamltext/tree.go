package yamltext

import (
	"encoding/json"
	"slices"
	"strings"
)

// entries are an object's, sorted by key. A map of one entry would take ten times the memory.
type entries []entry

type entry struct {
	key   string
	value any
}

// readTree reads the next value as encoding/json would, but with entries for each object.
func readTree(decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	switch token {
	case json.Delim('['):
		return readList(decoder)
	case json.Delim('{'):
		return readEntries(decoder)
	}
	return token, err
}

func readList(decoder *json.Decoder) (list []any, err error) {
	for decoder.More() {
		item, err := readTree(decoder)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err = decoder.Token()
	return list, err
}

func readEntries(decoder *json.Decoder) (object entries, err error) {
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string) // The decoder allows no other here.
		value, err := readTree(decoder)
		if err != nil {
			return nil, err
		}
		object = append(object, entry{key, value})
	}
	slices.SortFunc(object, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	_, err = decoder.Token()
	return object, err
}
