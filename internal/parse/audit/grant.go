package audit

import (
	"strconv"
	"strings"

	"analyzerd/internal/event"
	"analyzerd/internal/parse/jscan"
)

// grantOf reads the RBAC authorizer's reason, which is one of
//
//	RBAC: allowed by ClusterRoleBinding "NAME" of ClusterRole "NAME" to ...
//	RBAC: allowed by RoleBinding "NAME/NAMESPACE" of Role "NAME" to ...
func grantOf(reason string) *event.Grant {
	_, rest, _ := strings.Cut(reason, "allowed by ")
	binding, rest := cutRef(rest)
	role, rest := cutRef(strings.TrimPrefix(rest, " of "))
	if !binding.Kind.IsBinding() || !role.Kind.IsRole() {
		return nil
	}
	if binding.Kind == event.RoleBinding {
		var ok bool
		if binding.Name, binding.Namespace, ok = strings.Cut(binding.Name, "/"); !ok {
			return nil
		}
	}
	return &event.Grant{Binding: binding, Role: event.RefTo(role.Kind, binding.Namespace, role.Name), Group: groupOf(rest)}
}

// groupOf reads ` to Group "NAME"`, and returns "" for a subject of another kind.
func groupOf(text string) string {
	rest, isGroup := strings.CutPrefix(text, " to Group ")
	if !isGroup {
		return ""
	}
	name, _, _ := cutQuoted(rest)
	return name
}

// cutRef reads `KIND "NAME"`.
func cutRef(text string) (event.Ref, string) {
	kind, rest, _ := strings.Cut(text, " ")
	name, rest, ok := cutQuoted(rest)
	info, known := event.Kind(kind).Info()
	if !ok || !known {
		return event.Ref{}, ""
	}
	return event.Ref{Kind: info.Kind, Name: name}, rest
}

func cutQuoted(text string) (value, rest string, ok bool) {
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil || len(quoted) > jscan.MaxString {
		return "", "", false
	}
	value, _ = strconv.Unquote(quoted)
	return strings.Clone(strings.ToValidUTF8(value, "?")), text[len(quoted):], true
}
