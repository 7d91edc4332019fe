package report

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"analyzerd/internal/plain"
)

type aliases struct {
	prefix string
	given  map[string]string
}

func (a aliases) of(name string) string {
	if a.given[name] == "" {
		a.given[name] = fmt.Sprintf("%s-%d", a.prefix, len(a.given)+1)
	}
	return a.given[name]
}

// learn takes note of the people whom a text names, and leaves it as it is.
func (a aliases) learn(text string) string {
	for _, match := range quotedUser.FindAllStringSubmatch(text, -1) {
		if isPerson(match[1]) {
			a.of(match[1])
		}
	}
	return text
}

const (
	// A home folder may have spaces, and lie in one that is named after a domain: CORP or corp.example.
	homeName     = `[^/\\\s"]+(?: \pL[^/\\\s"]*){0,3}[/\\]`
	homePattern  = `[/\\](?:home|Users)[/\\]+(?P<home>(?:(?:[A-Z][A-Z0-9_-]+|[\w-]+(?:\.[\w-]+)+)[/\\]+)?` + homeName + `|[^/\s'"]+(?: \p{Lu}\pL+)*)`
	emailPattern = `[\pL\pN._%+-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}`
	ipv6Pattern  = `(?P<ipv6>[[:xdigit:]]*(?::[[:xdigit:]]*){1,6}:(?:[[:xdigit:]]+(?:\.\d+){0,3})?)`
)

var (
	quotedUser = regexp.MustCompile(`\b[Uu]ser "([^"]+)"`)
	// sharedNames are users' names that are also built-in roles and plain words.
	sharedNames = map[string]bool{
		"admin": true, "cluster-admin": true, "edit": true, "view": true, "audit": true, "operator": true, "plan": true, "olm": true, "helm": true,
		"manager": true, "controller": true, "deploy": true, "default": true, "system": true, "cluster": true, "user": true, "account": true,
	}
	beforeShared = regexp.MustCompile(`(?i)(role(binding)?\s+(name: )?|\b(cluster|an|the|your|kubectl) )$`)
	endsInWord   = regexp.MustCompile(`[\pL\pN]$`)
	startsInWord = regexp.MustCompile(`^[\pL\pN]`)
	// ownName finds the person in a name such as oidc:jo@example.com, CORP\jo or CN=Jo Doe,O=Corp.
	ownName = regexp.MustCompile(`(?:^|[,/] ?)CN=([^,/]+)|([^:/#\\@=]+)(?:@[^@]*)?$`)
	accents = regexp.MustCompile(`\pM`)
	nonWord = regexp.MustCompile(`[^\pL\pN]+`)
	// Nodes, pods and files are named after addresses, as in ip-10-0-1-7. A version and a date are none.
	numbers = regexp.MustCompile(`(?:\bv|\bip-)?\d+(?:(?:\.\d+){3,}|(?:-\d+){3,}|(?:_\d+){3,})|\b(?:2[[:xdigit:]]{3}|f[cd][[:xdigit:]]{2})(?:-[[:xdigit:]]{0,4}){2,7}\b`)
	noIPv4  = regexp.MustCompile(`^(v\d+\.|(19|20)\d\d-\d\d-\d\d)`)
)

type redactor struct {
	people, addresses aliases
	// spellings maps each way in which a sentence may write a name to that name.
	spellings map[string]string
	// echoes does the same for how the names of objects and files do, in lower case.
	echoes  map[string]string
	pattern *regexp.Regexp
	done    map[string]string
}

func newRedactor(people aliases) *redactor {
	r := &redactor{people: people, addresses: aliases{"ip", map[string]string{}}, spellings: map[string]string{}, echoes: map[string]string{}, done: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(people.given)) {
		quoted := strconv.Quote(name)
		for _, spelling := range []string{name, plain.Line(name), quoted[1 : len(quoted)-1], strings.ReplaceAll(name, "'", "''"), strings.ReplaceAll(name, "'", `'\''`)} {
			r.spellings[strings.ToValidUTF8(spelling, "\uFFFD")] = name
		}
		own := ownName.FindStringSubmatch(name)
		if own == nil || len(own[1]+own[2]) < 3 || sharedNames[own[1]+own[2]] {
			continue
		}
		for _, joint := range []string{"-", "_", ".", " ", ""} {
			echo := nonWord.ReplaceAllString(strings.ToLower(own[1]+own[2]), joint)
			r.echoes[echo], r.echoes[accents.ReplaceAllString(norm.NFD.String(echo), "")] = name, name
		}
	}
	delete(r.echoes, "")
	patterns := mapped(slices.Sorted(maps.Keys(r.spellings)), regexp.QuoteMeta)
	for _, echo := range slices.Sorted(maps.Keys(r.echoes)) {
		patterns = append(patterns, "(?i:"+regexp.QuoteMeta(echo)+")")
	}
	r.pattern = regexp.MustCompile(strings.Join(append(patterns, homePattern, emailPattern, ipv6Pattern), "|"))
	r.pattern.Longest()
	return r
}

func (r *redactor) text(text string) string {
	if done, ok := r.done[text]; ok {
		return done
	}
	var out strings.Builder
	rest := 0
	for _, match := range r.pattern.FindAllStringSubmatchIndex(text, -1) {
		if from, to, alias := r.replacement(text, match); alias != "" {
			out.WriteString(numbers.ReplaceAllStringFunc(text[rest:from], r.address) + alias)
			rest = to
		}
	}
	r.done[text] = out.String() + numbers.ReplaceAllStringFunc(text[rest:], r.address)
	return r.done[text]
}

// address replaces a run of numbers that is an IPv6 address, or of which any four are an IPv4 one.
func (r *redactor) address(run string) string {
	if address, err := netip.ParseAddr(strings.ReplaceAll(run, "-", ":")); err == nil && address.Is6() {
		return r.addresses.of(address.String())
	}
	parts := nonWord.Split(strings.TrimLeft(run, "vip-"), -1)
	for i, part := range parts {
		if len(part) == 3 { // Padded, as in 010-000-001-007.
			parts[i] = cmp.Or(strings.TrimLeft(part, "0"), "0")
		}
	}
	for end := len(parts); end >= 4 && !noIPv4.MatchString(run); end-- {
		if address, err := netip.ParseAddr(strings.Join(parts[end-4:end], ".")); err == nil && !address.IsUnspecified() {
			return r.addresses.of(address.String())
		}
	}
	return run
}

// replacement says what stands for text[from:to], or nothing if the match is no name or address.
func (r *redactor) replacement(text string, match []int) (from, to int, alias string) {
	if home := 2 * r.pattern.SubexpIndex("home"); match[home] >= 0 {
		name := strings.TrimRight(text[match[home]:match[home+1]], `/\.,:;)`)
		return match[home], match[home] + len(name), r.people.of(name)
	}
	const context = 40
	from, to = match[0], match[1]
	before, found, after := text[max(0, from-context):from], text[from:to], text[to:]
	name, known := r.spellings[found]
	echoed, isEcho := r.echoes[strings.ToLower(found)]
	switch {
	case endsInWord.MatchString(before) && startsInWord.MatchString(found), startsInWord.MatchString(after) && endsInWord.MatchString(found):
	case sharedNames[name] && (found == text || beforeShared.MatchString(before) || strings.HasSuffix(before, "-") || strings.HasPrefix(after, "-")):
	case known:
		alias = r.people.of(name)
	case isEcho:
		alias = r.people.of(echoed)
	case match[2*r.pattern.SubexpIndex("ipv6")] < 0:
		alias = r.people.of(found)
	case !endsInWord.MatchString(before):
		if address, err := netip.ParseAddr(found); err == nil && !address.IsUnspecified() {
			alias = r.addresses.of(address.String())
		}
	}
	return from, to, alias
}
