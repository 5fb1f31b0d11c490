//! Tells whether two platforms list the same card, as a maker's driver and Mesa's do.

use opencl3::device::Device;

/// The codes that ask for a device's place. Each belongs to an extension.
const CL_DEVICE_PCI_BUS_INFO_KHR: u32 = 0x410f;
const CL_DEVICE_TOPOLOGY_AMD: u32 = 0x4037;
const CL_DEVICE_PCI_BUS_ID_NV: u32 = 0x4008;
const CL_DEVICE_PCI_SLOT_ID_NV: u32 = 0x4009;
const CL_DEVICE_UUID_KHR: u32 = 0x106a;

/// What a driver says of where a device is. Each says only some of it.
#[derive(Clone, Debug, Default)]
pub(super) struct Card {
    pci: Option<PciAddress>,
    uuid: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug)]
struct PciAddress {
    /// Only the standard extension gives this.
    domain: Option<u32>,
    bus: u32,
    device: u32,
}

impl PciAddress {
    fn matches(self, other: Self) -> bool {
        let domains_agree = self.domain.zip(other.domain).is_none_or(|(own, other)| own == other);
        domains_agree && self.bus == other.bus && self.device == other.device
    }
}

impl Card {
    pub fn of(device: &Device) -> Self {
        let extensions = device.extensions().unwrap_or_default();
        let ask = |extension: &str, query: u32| {
            let is_offered = extensions.split(' ').any(|own| own == extension);
            if is_offered { device.get_data(query).ok() } else { None }
        };
        let word =
            |bytes: &[u8], index: usize| bytes.as_chunks().0.get(index).copied().map(u32::from_ne_bytes);
        let standard = || {
            let address = ask("cl_khr_pci_bus_info", CL_DEVICE_PCI_BUS_INFO_KHR)?;
            Some(PciAddress {
                domain: word(&address, 0),
                bus: word(&address, 1)?,
                device: word(&address, 2)?,
            })
        };
        let amd = || {
            let topology = ask("cl_amd_device_attribute_query", CL_DEVICE_TOPOLOGY_AMD)?;
            let byte = |index: usize| topology.get(index).copied().map(u32::from);
            Some(PciAddress { domain: None, bus: byte(21)?, device: byte(22)? })
        };
        let nvidia = || {
            let number = |query: u32| word(&ask("cl_nv_device_attribute_query", query)?, 0);
            let bus = number(CL_DEVICE_PCI_BUS_ID_NV)?;
            // The low three bits of a slot are the PCI function.
            let slot = number(CL_DEVICE_PCI_SLOT_ID_NV)?;
            Some(PciAddress { domain: None, bus, device: slot >> 3 })
        };
        let uuid =
            ask("cl_khr_device_uuid", CL_DEVICE_UUID_KHR).filter(|uuid| uuid.iter().any(|&byte| byte != 0));
        Self { pci: standard().or_else(amd).or_else(nvidia), uuid }
    }

    /// The address decides if both have one, because each driver makes its UUIDs up in its own way.
    pub fn is_same(&self, other: &Self) -> bool {
        match self.pci.zip(other.pci) {
            Some((own, other)) => own.matches(other),
            None => self.uuid.is_some() && self.uuid == other.uuid,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_decides_and_otherwise_the_uuid() {
        let card = |pci, uuid: Option<u8>| Card { pci, uuid: uuid.map(|byte| vec![byte]) };
        let at = |domain, bus| Some(PciAddress { domain, bus, device: 0 });
        let own = card(at(Some(0), 3), Some(1));
        assert!(own.is_same(&card(at(None, 3), Some(2))));
        assert!(own.is_same(&card(None, Some(1))));
        assert!(!own.is_same(&card(at(Some(1), 3), Some(1))));
        assert!(!own.is_same(&card(at(Some(0), 4), None)));
        assert!(!own.is_same(&card(None, Some(2))));
        assert!(!Card::default().is_same(&Card::default()));
    }
}
