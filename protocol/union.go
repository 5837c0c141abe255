package protocol

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/tidwall/gjson"
)

// ErrUnknownTag marks a well-formed value of a kind that this release does not know, which
// a reader may skip to stay compatible with a later host. It does not name the tag, which
// could hold a secret.
var ErrUnknownTag = errors.New("unknown _tag")

// A union lists the types that implement the sealed interface T. Each type's Go name is
// its "_tag" on the wire.
type union[T any] map[string]reflect.Type

func newUnion[T any](members ...T) union[T] {
	u := make(union[T], len(members))
	for _, member := range members {
		u[Tag(member)] = reflect.TypeOf(member)
	}
	return u
}

// Tag returns the "_tag" of a [Payload], [Event], [Fact] or [Failure].
func Tag(member any) string { return reflect.TypeOf(member).Name() }

func (u union[T]) decode(data []byte) (member T, err error) {
	memberType, known := u[gjson.GetBytes(data, "_tag").Str]
	if !known {
		return member, ErrUnknownTag
	}
	value := reflect.New(memberType)
	if err := json.Unmarshal(data, value.Interface()); err != nil {
		return member, err
	}
	return value.Elem().Interface().(T), nil
}

func marshalTagged(member any) ([]byte, error) {
	var e encoder
	e.tagged(member, nil)
	return e.buf.Bytes(), e.err
}
