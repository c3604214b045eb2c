// Sets up ns-3 and counts what its trace sources report. cppyy compiles this in ns-3's own process:
// a callback into Python for each frame would take far longer than the simulation.

#include "ns3/aodv-helper.h"
#include "ns3/arp-cache.h"
#include "ns3/boolean.h"
#include "ns3/constant-velocity-mobility-model.h"
#include "ns3/double.h"
#include "ns3/global-value.h"
#include "ns3/inet-socket-address.h"
#include "ns3/internet-stack-helper.h"
#include "ns3/ipv4-address-helper.h"
#include "ns3/ipv4-interface.h"
#include "ns3/ipv4-l3-protocol.h"
#include "ns3/mobility-helper.h"
#include "ns3/rng-seed-manager.h"
#include "ns3/simulator.h"
#include "ns3/string.h"
#include "ns3/txop.h"
#include "ns3/udp-l4-protocol.h"
#include "ns3/udp-socket-factory.h"
#include "ns3/uinteger.h"
#include "ns3/wifi-mac-queue.h"
#include "ns3/wifi-mac.h"
#include "ns3/wifi-net-device.h"
#include "ns3/yans-wifi-helper.h"

#include <cmath>
#include <cstring>
#include <unordered_map>

namespace signalbox {
using namespace ns3;

// In the order of COUNTERS in radio.py.
enum Counter {
    FRAMES_SENT, FRAME_BYTES_SENT, RECEPTIONS, FRAME_BYTES_RECEIVED, NOT_FOR_US, BYTES_FROM_IP,
    PACKETS_TO_IP, BYTES_TO_IP, QUEUED, QUEUED_BEHIND, DEQUEUED, QUEUE_SECONDS, BYTES_SENT,
    RECEIVED, BYTES_RECEIVED, DELAY, LAST_SEQUENCE, COUNTERS
};

const double FREQUENCY = 5.89e9, WEAKEST_DBM = -82, FAR = 1e7;

// radio_process.py fills these in. Tables are flat, row by row.
int stations, units, seconds, messages, size, port;
double *ranges, *positions, *sent, *source, *target, *source_port, *sequence;
double *counters, *before, *arrived, *load;

NodeContainer nodes;
Ipv4InterfaceContainer interfaces;
std::vector<Mac48Address> macs;
std::vector<Ptr<WifiMacQueue>> queues;
std::vector<std::unordered_map<uint64_t, double>> waiting;

double Clock() { return Simulator::Now().GetSeconds(); }
double *Of(int station) { return counters + station * COUNTERS; }

void FrameSent(int station, Ptr<const Packet> frame, double) {
    Of(station)[FRAMES_SENT]++;
    Of(station)[FRAME_BYTES_SENT] += frame->GetSize();
}

void ReceptionBegan(int station, Ptr<const Packet>, RxPowerWattPerChannelBand) {
    Of(station)[RECEPTIONS]++;
}

void FrameReceived(int station, Ptr<const Packet> frame) {
    WifiMacHeader header;
    frame->PeekHeader(header);
    Of(station)[FRAME_BYTES_RECEIVED] += frame->GetSize();
    Of(station)[NOT_FOR_US] += !header.GetAddr1().IsGroup() && header.GetAddr1() != macs[station];
}

void FromIp(int station, Ptr<const Packet> packet) {
    Of(station)[BYTES_FROM_IP] += packet->GetSize();
}

void ToIp(int station, Ptr<const Packet> packet) {
    Of(station)[PACKETS_TO_IP]++;
    Of(station)[BYTES_TO_IP] += packet->GetSize();
}

void Queued(int station, Ptr<const WifiMpdu> frame) {
    Of(station)[QUEUED]++;
    Of(station)[QUEUED_BEHIND] += queues[station]->GetNPackets() - 1;
    waiting[station][frame->GetPacket()->GetUid()] = Clock();
}

void Dequeued(int station, Ptr<const WifiMpdu> frame) {
    auto found = waiting[station].find(frame->GetPacket()->GetUid());
    if (found == waiting[station].end()) return;
    Of(station)[DEQUEUED]++;
    Of(station)[QUEUE_SECONDS] += Clock() - found->second;
    waiting[station].erase(found);
}

void Receive(int station, Ptr<Socket> socket) {
    while (Ptr<Packet> packet = socket->Recv()) {
        uint32_t message;
        packet->CopyData(reinterpret_cast<uint8_t *>(&message), sizeof message);
        Of(station)[RECEIVED]++;
        Of(station)[BYTES_RECEIVED] += packet->GetSize();
        Of(station)[DELAY] += Clock() - sent[message];
        Of(station)[LAST_SEQUENCE] = sequence[message];
        load[std::min(int(Clock()), seconds - 1) * stations + station]++;
        if (std::isnan(arrived[message])) arrived[message] = Clock();
    }
}

void Send(uint32_t message) {
    int from = source[message], to = target[message];
    std::copy_n(Of(from), int(COUNTERS), before + size_t(message) * COUNTERS);
    Of(from)[BYTES_SENT] += size;
    std::vector<uint8_t> payload(size);
    std::memcpy(payload.data(), &message, sizeof message);
    Ptr<Packet> packet = Create<Packet>(payload.data(), size);
    if (to < 0) {  // AODV would otherwise relay a broadcast to every station
        SocketIpTtlTag oneHop;
        oneHop.SetTtl(1);
        packet->AddPacketTag(oneHop);
    }
    Ipv4Address address = to < 0 ? Ipv4Address::GetBroadcast() : interfaces.GetAddress(to);
    nodes.Get(from)->GetObject<UdpL4Protocol>()->Send(
        packet, interfaces.GetAddress(from), address, uint16_t(source_port[message]), port);
}

// ns-3 cannot add or remove a node, so a vehicle that is off the road waits out of all reach.
void Move(int second) {
    for (int station = 0; station < stations; station++) {
        double *now = positions + 2 * (second * stations + station), *next = now + 2 * stations;
        bool away = std::isnan(now[0]), still = away || std::isnan(next[0]);
        auto model = nodes.Get(station)->GetObject<ConstantVelocityMobilityModel>();
        model->SetPosition(away ? Vector(0, 0, FAR + 1e5 * station) : Vector(now[0], now[1], 0));
        model->SetVelocity(still ? Vector() : Vector(next[0] - now[0], next[1] - now[1], 0));
    }
}

void Watch(int station, Ptr<WifiNetDevice> device) {
    macs.push_back(device->GetMac()->GetAddress());
    queues.push_back(device->GetMac()->GetTxop()->GetWifiMacQueue());
    auto on = [station](Ptr<Object> object, const char *name, auto count) {
        if (!object->TraceConnectWithoutContext(name, MakeBoundCallback(count, station)))
            throw std::runtime_error(std::string("ns-3 has no trace source ") + name);
    };
    on(device->GetPhy(), "PhyTxBegin", &FrameSent);
    on(device->GetPhy(), "PhyRxBegin", &ReceptionBegan);
    on(device->GetPhy(), "PhyRxEnd", &FrameReceived);
    on(device->GetMac(), "MacTx", &FromIp);
    on(device->GetMac(), "MacRx", &ToIp);
    on(queues.back(), "Enqueue", &Queued);
    on(queues.back(), "Dequeue", &Dequeued);
    auto socket = Socket::CreateSocket(nodes.Get(station), UdpSocketFactory::GetTypeId());
    socket->Bind(InetSocketAddress(Ipv4Address::GetAny(), port));
    socket->SetRecvCallback(MakeBoundCallback(&Receive, station));
}

// AODV ties a failed frame to a neighbour through ARP's cache, and only if the entry is there.
void Introduce() {
    for (int station = 0; station < stations; station++) {
        auto cache = nodes.Get(station)->GetObject<Ipv4L3Protocol>()->GetInterface(1)->GetArpCache();
        for (int other = 0; other < stations; other++) {
            ArpCache::Entry *entry = cache->Add(interfaces.GetAddress(other));
            entry->SetMacAddress(macs[other]);
            entry->MarkPermanent();
        }
    }
}

void Build(uint64_t run) {
    RngSeedManager::SetRun(run);
    GlobalValue::Bind("ChecksumEnabled", BooleanValue(true));
    nodes.Create(stations);
    waiting.resize(stations);
    MobilityHelper mobility;
    mobility.SetMobilityModel("ns3::ConstantVelocityMobilityModel");
    mobility.Install(nodes);

    YansWifiChannelHelper channel;
    channel.SetPropagationDelay("ns3::ConstantSpeedPropagationDelayModel");
    channel.AddPropagationLoss("ns3::FriisPropagationLossModel", "Frequency", DoubleValue(FREQUENCY));
    YansWifiPhyHelper phy;
    phy.SetChannel(channel.Create());
    phy.Set("ChannelSettings", StringValue("{178, 10, BAND_5GHZ, 0}"));
    phy.Set("RxSensitivity", DoubleValue(WEAKEST_DBM - 3));  // weaker signals do not interfere
    phy.SetPreambleDetectionModel(
        "ns3::ThresholdPreambleDetectionModel", "MinimumRssi", DoubleValue(WEAKEST_DBM));
    // The radiotap writer of ns-3.44 aborts on a channel of 10 MHz.
    phy.SetPcapDataLinkType(WifiPhyHelper::DLT_IEEE802_11);
    WifiHelper wifi;
    wifi.SetStandard(WIFI_STANDARD_80211p);
    StringValue mode("OfdmRate6MbpsBW10MHz");
    wifi.SetRemoteStationManager(
        "ns3::ConstantRateWifiManager", "DataMode", mode, "ControlMode", mode, "NonUnicastMode", mode);
    WifiMacHelper mac;
    mac.SetType("ns3::AdhocWifiMac");
    NetDeviceContainer devices;
    for (int station = 0; station < stations; station++) {
        double loss = 20 * std::log10(4 * M_PI * ranges[station] * FREQUENCY / 299792458);
        phy.Set("TxPowerStart", DoubleValue(WEAKEST_DBM + loss));
        phy.Set("TxPowerEnd", DoubleValue(WEAKEST_DBM + loss));
        devices.Add(wifi.Install(phy, mac, nodes.Get(station)));
    }

    AodvHelper aodv;
    aodv.Set("DestinationOnly", BooleanValue(true));  // or a whole convoy answers each request
    // By default a route lapses after 3 s, and most messages would set off a search of their own.
    aodv.Set("ActiveRouteTimeout", TimeValue(Seconds(20)));
    aodv.Set("MyRouteTimeout", TimeValue(Seconds(40)));
    // Every station within a search's hops repeats it, so searches go 2, 3 and 4 hops, once each.
    aodv.Set("TtlStart", UintegerValue(2));
    aodv.Set("TtlIncrement", UintegerValue(1));
    aodv.Set("NetDiameter", UintegerValue(4));
    aodv.Set("RreqRetries", UintegerValue(1));
    for (int station = 0; station < stations; station++) {
        // Without hellos, ns-3's AODV never notices that a sender has lost its first hop. With
        // one interval for all, they would come in bursts.
        aodv.Set("HelloInterval", TimeValue(Seconds(4 + 2.0 * station / stations)));
        InternetStackHelper internet;
        internet.SetIpv6StackInstall(false);
        internet.SetRoutingHelper(aodv);
        internet.Install(nodes.Get(station));
    }
    // 250 hosts to a block, as an address that ends in 255 reads as a broadcast.
    for (int station = 0; station < stations; station++) {
        Ipv4AddressHelper address;
        address.SetBase("10.0.0.0", "255.255.0.0", Ipv4Address(station / 250 * 256 + station % 250 + 1));
        interfaces.Add(address.Assign(NetDeviceContainer(devices.Get(station))));
        Watch(station, DynamicCast<WifiNetDevice>(devices.Get(station)));
    }
    Introduce();
    for (int unit = 0; unit < units; unit++)
        phy.EnablePcap("RSU" + std::to_string(unit + 1) + ".pcap", devices.Get(unit), true, true);
}

void Play(int second) {
    static int message = 0;
    Move(second);
    for (; message < messages && sent[message] < second + 1; message++)
        Simulator::ScheduleWithContext(
            source[message], Seconds(sent[message]) - Simulator::Now(), &Send, uint32_t(message));
    Simulator::Stop(Seconds(1));
    Simulator::Run();
}

void Finish() {
    queues.clear();
    interfaces = Ipv4InterfaceContainer();
    nodes = NodeContainer();
    Simulator::Destroy();  // closes the captures
}
}  // namespace signalbox
