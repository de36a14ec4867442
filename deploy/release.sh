#!/usr/bin/env bash
# Builds the archives, Debian packages and checksums of a release. `make release` runs it.
# Usage: release.sh VERSION DIST "OS/ARCH..." [GO BUILD FLAG...]
set -euo pipefail
umask 022

version=${1#v} dist=$(realpath -m "$2")
read -ra targets <<<"$3"
flags=("${@:4}")
cd "$(dirname "$0")/.."

# Debian's versions start with a digit, and a commit with no tag before it has only its hash.
[[ $version =~ ^[0-9a-f]{7,}(-dirty)?$ ]] && version=0.0.0+g$version
if ! [[ $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]]; then
	echo "release: '$1' is no version; give one such as VERSION=1.2.0" >&2
	exit 2
fi

export CGO_ENABLED=0 SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist" "$work/completions" "$work/out"

# icemirror reaches Google Cloud Storage over HTTP, and the tag leaves out what only that library's gRPC client needs.
build() {
	[[ -e $work/$1/icemirror ]] || GOOS=${1%/*} GOARCH=${1#*/} go build "${flags[@]}" -tags disable_grpc_modules -o "$work/$1/icemirror" \
		-ldflags "-s -w -X github.com/icemirror/icemirror/internal/version.release=$version" ./cmd/icemirror
}

archive() {
	local name=icemirror_${version}_${1/\//_}
	mkdir -p "$work/$name/deploy"
	cp -r "$work/$1/icemirror" "$work/completions" docs "$work/$name"
	cp -r deploy/{icemirror.yaml,systemd,helm,grafana,policies} "$work/$name/deploy"
	tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -czf "$work/out/$name.tar.gz" "$name"
}

package() {
	local arch=${1#*/}
	local root=$work/deb-$arch
	install -D "$work/$1/icemirror" "$root/usr/bin/icemirror"
	install -Dm644 deploy/icemirror.yaml "$root/etc/icemirror/icemirror.yaml"
	install -Dm644 -t "$root/lib/systemd/system" deploy/systemd/*.{service,timer}
	install -Dm644 deploy/systemd/icemirror.sysusers "$root/usr/lib/sysusers.d/icemirror.conf"
	install -Dm644 "$work/completions/icemirror.bash" "$root/usr/share/bash-completion/completions/icemirror"
	install -Dm644 "$work/completions/icemirror.zsh" "$root/usr/share/zsh/vendor-completions/_icemirror"
	install -Dm644 "$work/completions/icemirror.fish" "$root/usr/share/fish/vendor_completions.d/icemirror.fish"
	find docs -type f -printf '%P\n' | xargs -I{} install -Dm644 docs/{} "$root/usr/share/doc/icemirror/{}"
	install -D -t "$root/DEBIAN" deploy/debian/{postinst,prerm}
	install -m644 deploy/debian/conffiles "$root/DEBIAN"
	# A tilde sorts 1.2.0-rc1 before 1.2.0, and a plus sorts 1.2.0-3-gabc1234 after it.
	local ordered
	ordered=$(sed -E 's/^([0-9.]+)-(alpha|beta|rc)/\1~\2/; s/-/+/g' <<<"$version")
	sed "s/@VERSION@/$ordered/; s/@ARCH@/$arch/; s/@SIZE@/$(du -sk --apparent-size "$root" | cut -f1)/" deploy/debian/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$work/out/icemirror_${version}_$arch.deb" >/dev/null
}

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
build "$host"
for shell in bash zsh fish; do
	"$work/$host/icemirror" completion "$shell" >"$work/completions/icemirror.$shell"
done

for target in "${targets[@]}"; do
	build "$target"
	archive "$target"
	if [[ $target == linux/* ]]; then
		package "$target"
	fi
done

(cd "$work/out" && sha256sum icemirror_* >SHA256SUMS)
cp "$work"/out/* "$dist"
cat "$dist/SHA256SUMS"
