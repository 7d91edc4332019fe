package paste

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestHyphensAndLongLines(t *testing.T) {
	long := strings.Repeat("x", 5*lookahead) + "\n"
	const first, second = `pods is forbidden: User "system:serviceaccount:shop:till-`, `operator" cannot list pods at the cluster scope`
	got, err := io.ReadAll(NewReader(strings.NewReader(long+first+"\n"+second+"\n"+long), nil))
	if string(got) != long+first+second+"\n\n"+long || err != nil {
		t.Errorf("%q, %v", strings.Trim(string(got), "x"), err)
	}
}

// Whatever is joined or taken, each line keeps its number, and how the bytes arrive changes nothing.
func FuzzReader(f *testing.F) {
	f.Add("See\n```yaml\nkind: Role\nmetadata: {name: a}\n```\n$ oc get x\n{\"kind\":\"Role\",\"metadata\":{}}\n", true)
	f.Add("pods is forbidden: User \"a\" cannot li\nst pods in the cluster\r\nunknown (get\npods)\n", false)
	f.Fuzz(func(t *testing.T, text string, used bool) {
		text += "\n"
		HoldsObjects([]byte(text))
		read := func(r io.Reader) []byte {
			out, err := io.ReadAll(NewReader(r, func(objects io.Reader, before int64) (bool, error) {
				taken, err := io.ReadAll(objects)
				if rest := strings.SplitAfterN(text, "\n", int(before)+1)[before]; !strings.HasPrefix(string(undecorated([]byte(rest))), string(taken)) {
					t.Fatalf("%q is not after line %d", taken, before)
				}
				return used, err
			}))
			if err != nil {
				t.Fatal(err)
			}
			return out
		}
		out := read(strings.NewReader(text))
		if bytes.Count(out, []byte("\n")) != strings.Count(text, "\n") || !bytes.Equal(out, read(iotest.OneByteReader(strings.NewReader(text)))) {
			t.Fatalf("got %q", out)
		}
	})
}
