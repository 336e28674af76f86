# Listen on some ports, then try other nodes'. Even a minimal Debian has these Perl modules.
# Arguments: this node's address, then its ports. Input: a line of ADDRESS,PORT words; it ends
# when every node has finished.
use strict;
use IO::Socket::IP;
$| = 1;

my ($own, @ports) = @ARGV;
my @listeners;
my $state = "ready";
for my $port (@ports) {
    # A port that is in use has a listener already.
    push @listeners,
        IO::Socket::IP->new(LocalHost => $own, LocalPort => $port, Listen => 4096, ReuseAddr => 1);
    $state = "foreign" if !$listeners[-1] && $!{EADDRNOTAVAIL};
}
print "$state\n";

for my $target (split " ", <STDIN>) {
    next if fork;
    my ($address, $port) = split ",", $target;
    IO::Socket::IP->new(PeerHost => $address, PeerPort => $port, Timeout => 4) or print "$target ";
    exit;
}
1 while wait > 0;
print "\n";
<STDIN>;
