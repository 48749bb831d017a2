# Usage: OWNER. Extends the root partition and its file system over a disk that has grown.
owned "$1"
partition=$(readlink -f "$(findmnt -no SOURCE /)")
name=${partition##*/}
[ -e "/sys/class/block/$name/partition" ] || fail "the root file system is on $partition, which is no plain partition"
disk=$(lsblk -ndo pkname "$partition")
[ ! -e "/sys/class/block/$disk/device/rescan" ] || echo 1 >"/sys/class/block/$disk/device/rescan"
# growpart's status 1 means that there was nothing to add.
growpart "/dev/$disk" "$(cat "/sys/class/block/$name/partition")" || [ $? = 1 ]
case $(findmnt -no FSTYPE /) in
ext*) resize2fs "$partition" ;;
xfs) xfs_growfs / ;;
btrfs) btrfs filesystem resize max / ;;
*) fail "snowiz does not know how to grow this file system" ;;
esac
