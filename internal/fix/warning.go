package fix

import (
	"github.com/dustin/go-humanize/english"
	rbacv1 "k8s.io/api/rbac/v1"

	"analyzerd/internal/rbac"
)

// warning is the sentence that must lead a fix that gives these rules, or "".
func warning(rules []rbacv1.PolicyRule) string {
	if powers := rbac.Powers(rules); len(powers) > 0 {
		return "Careful: this grants " + english.WordSeries(powers, "and") + ". "
	}
	return ""
}
