// Checks EMMA's checkpoints and proofs with the code behind Go's checksum database.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// Entry N, the checkpoint of the first N+1 entries, and its proofs in the whole log and in those.
type step struct {
	Entry, Checkpoint string
	Inclusion, Last   []tlog.Hash
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func open(text string, keys note.Verifiers) (size int64, root tlog.Hash, signatures int) {
	opened := must(note.Open([]byte(text), keys))
	lines := strings.Split(opened.Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2])), len(opened.Sigs)
}

func main() {
	var input struct {
		Keys  []string
		Steps []step
	}
	check(json.NewDecoder(os.Stdin).Decode(&input))
	var verifiers []note.Verifier
	for _, key := range input.Keys {
		verifiers = append(verifiers, must(note.NewVerifier(key)))
	}
	keys := note.VerifierList(verifiers...)
	size, root, signatures := open(input.Steps[len(input.Steps)-1].Checkpoint, keys)
	for index, each := range input.Steps {
		leaf := tlog.RecordHash([]byte(each.Entry))
		check(tlog.CheckRecord(each.Inclusion, size, root, int64(index), leaf))
		oldSize, oldRoot, _ := open(each.Checkpoint, keys)
		check(tlog.CheckRecord(each.Last, oldSize, oldRoot, int64(index), leaf))
	}
	fmt.Println(size, "entries,", signatures, "signatures")
}
