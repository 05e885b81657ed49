//! Reports what of the machine WASI lets it reach. The port is the test's own.
#![no_main]

use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

guests::guest!(|input| {
    let network = instance_network::instance_network();
    let port = input["port"].as_u64().unwrap_or_default() as u16;
    let address = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    let tcp = tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4)
        .and_then(|socket| socket.start_connect(&network, address));
    Ok(guests::json!({
        "folders": wasip2::filesystem::preopens::get_directories().len(),
        "variables": wasip2::cli::environment::get_environment().len(),
        "arguments": wasip2::cli::environment::get_arguments().len(),
        "tcp": tcp.is_ok(),
        "udp": udp_create_socket::create_udp_socket(IpAddressFamily::Ipv4).is_ok(),
        "dns": ip_name_lookup::resolve_addresses(&network, "localhost").is_ok(),
    }))
});
