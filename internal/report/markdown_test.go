package report

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"analyzerd/internal/verdict"
)

func TestMarkdownArguesALie(t *testing.T) {
	f := pruned()
	f.Kind, f.Evidence[0].Lane = verdict.LyingPlan, verdict.WitnessLane
	wantInOrder(t, render(t, Markdown, reportOf(f)),
		"# 1 open finding. Broken: `meshs/mesh-operator`\n", "## OPEN: lying-plan, `meshs/mesh-operator`",
		"### The claim", "Plan `meshs/install-6fgb5` says `Created` for `ClusterRoleBinding mesh-operator.v1-abc`",
		"### What the logs show", "**2026-03-04 11:00:59.000** deleted by `gitops/pruner` (`master-0-audit.log.gz:1483`, audit ID `id-delete`)",
		"### Why the log is complete enough to tell", "created by OLM", "covers 2026-03-04 11:00:00 to 13:01:40 UTC, with 1 hole", "11:01:40 to 11:01:50 UTC: no events",
		"### Check it yourself", "grep", "jq", "### Fix", "```yaml\nkind: ClusterRoleBinding\n", "## What was read")
}

var (
	codeElement = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	htmlTag     = regexp.MustCompile(`<[^>]*>`)
	// GitHub makes links of these after it has rendered the Markdown, except in code.
	linkedByGitHub = regexp.MustCompile(`[@#$]|GH-\d|www\.|://|:[a-z]+:|\d{7}`)
)

// structure renders Markdown, and returns its tags and the text that is not code.
func structure(t rapid.TB, r *verdict.Report) (tags, text string) {
	var source, page bytes.Buffer
	if err := Markdown(&source, r); err != nil {
		t.Fatal(err)
	}
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := parser.Convert(source.Bytes(), &page); err != nil {
		t.Fatal(err)
	}
	rest := codeElement.ReplaceAllString(page.String(), "")
	return strings.Join(htmlTag.FindAllString(rest, -1), ""), htmlTag.ReplaceAllString(rest, " ")
}

func TestLogTextCannotBecomeMarkdown(t *testing.T) {
	pieces := []string{
		" ", " ", "\n", "`", "```", "~~~", "word", "@team", "#12", "GH-12", "www.example.test", "https://example.test", ":tada:", "<b>", "<!--",
		"[a](b)", "![a](b)", "*", "**", "_", "-", "+", "1.", "2)", ">", "|", "\\", "&amp;", "$x$", "(", ")", "'s", `"`, ":", ".", "=", "1234567", "[ ]",
	}
	want, _ := structure(t, everywhere("word"))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "pieces"), "")
		if strings.TrimSpace(text) == "" {
			text += "word"
		}
		tags, outside := structure(t, everywhere(text))
		if tags != want {
			t.Fatalf("%q changed the document:\n%s\nwant\n%s", text, tags, want)
		}
		if link := linkedByGitHub.FindString(outside); link != "" {
			t.Fatalf("%q left %q outside code", text, link)
		}
	})
}
