// The three functions of the WIT that this skill imports, and the one that it exports, as the component model's
// canonical ABI lays them out. `thenar skill build` writes the WIT to .thenar/wit.

package main

import (
	"structs"
	"unsafe"
)

// list is WIT's list<T>. Its address has 32 bits, where Go's pointers have 64.
type list[T any] struct{ address, length uint32 }

type witString = list[byte]

type extra = list[[2]witString]

type failure struct {
	code, message, hint, outcome, details witString
	extra                                 extra
}

type element struct {
	target, role witString
	labels       list[witString]
	text, id     witString
	states       list[witString]
	bounds       [4]int32
	boundsExtra  extra
	extra        extra
}

// reply has room for any result<T, failure> that is used here. The largest T is change.
type reply struct {
	_      structs.HostLayout
	failed bool
	value  [18]uint32
}

// All that crosses to or from the host lies here, out of the garbage collector's reach. Each run has a fresh
// instance, so nothing is freed.
var (
	arena     [4 << 20]byte
	arenaUsed uint32
)

// The host calls this before Go's runtime has started, and in the middle of its system calls, so it must not use Go's
// own allocator.
//
//go:wasmexport cabi_realloc
func allocate(old, oldSize, alignment, size uint32) uint32 {
	start := (addressOf(&arena[arenaUsed]) + alignment - 1) &^ (alignment - 1)
	offset := start - addressOf(&arena[0])
	arenaUsed = offset + size
	if oldSize > 0 {
		copy(arena[offset:arenaUsed], list[byte]{old, oldSize}.items())
	}
	return start
}

func addressOf[T any](value *T) uint32 {
	return uint32(uintptr(unsafe.Pointer(value)))
}

func (l list[T]) items() []T {
	if l.length == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&arena[l.address-addressOf(&arena[0])])), l.length)
}

func text(given witString) string {
	return string(given.items())
}

func toHost(own string) witString {
	copied := witString{allocate(0, 0, 1, uint32(len(own))), uint32(len(own))}
	copy(copied.items(), own)
	return copied
}

func fail(code, message string) *failure {
	return &failure{code: toHost(code), message: toHost(message)}
}

func valueOf[T any](result *reply) *T {
	return (*T)(unsafe.Pointer(&result.value))
}

func (result *reply) failure() *failure {
	if result.failed {
		return valueOf[failure](result)
	}
	return nil
}

//go:wasmimport thenar:skill/call@1.0.0 call-skill
func hostCallSkill(name, input string, result *reply)

func callSkill(name, input string) *failure {
	var result reply
	hostCallSkill(name, input, &result)
	return result.failure()
}

// An option<string> is a flag and a string.
//
//go:wasmimport thenar:skill/swipe@1.0.0 scroll-to
func hostScrollTo(target string, hasDirection bool, direction string, hasWithin bool, within string, maxScrolls uint32, result *reply)

func scrollTo(target string, maxScrolls uint32) *failure {
	var result reply
	hostScrollTo(target, false, "", false, "", maxScrolls, &result)
	return result.failure()
}

//go:wasmimport thenar:skill/observe@1.0.0 find
func hostFind(target string, result *reply)

func find(target string) ([]element, *failure) {
	var result reply
	hostFind(target, &result)
	if failed := result.failure(); failed != nil {
		return nil, failed
	}
	return valueOf[list[element]](&result).items(), nil
}

var ending reply

//go:wasmexport run
func exportedRun(name, nameLength, input, inputLength uint32) *reply {
	output, failed := run(text(witString{name, nameLength}), text(witString{input, inputLength}))
	ending.failed = failed != nil
	if ending.failed {
		*valueOf[failure](&ending) = *failed
	} else {
		*valueOf[witString](&ending) = toHost(output)
	}
	return &ending
}
