package config

import (
	"fmt"
	"os"
	"strings"
)

// ReadSecret reads a password, token or URL from the file that a flag names, without what an editor adds around it.
func ReadSecret(flag, path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n"), nil
}
