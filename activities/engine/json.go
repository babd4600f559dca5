package engine

import (
	"bytes"
	"encoding/json"
	"errors"
)

// DecodeJSON decodes any JSON value. Numbers become json.Number, so that they keep every digit.
func DecodeJSON(text []byte) (value any, err error) {
	if !json.Valid(text) {
		return nil, errors.New("it is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}
