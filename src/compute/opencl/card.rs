//! Tells whether two platforms list the same card, as a maker's driver and Mesa's do.

use opencl3::device::Device;

/// What a driver says of where a device is. Each says only some of it.
#[derive(Clone, Debug, Default)]
pub(super) struct Card {
    /// The PCI domain if it is known, and the bus and device.
    pci: Option<(Option<u32>, [u32; 2])>,
    uuid: Option<Vec<u8>>,
}

impl Card {
    pub fn of(device: &Device) -> Self {
        let extensions = device.extensions().unwrap_or_default();
        let ask = |extension: &str, query: u32| {
            extensions.split(' ').any(|own| own == extension).then(|| device.get_data(query).ok())?
        };
        let word =
            |bytes: &[u8], index: usize| bytes.as_chunks().0.get(index).copied().map(u32::from_ne_bytes);
        let standard = || {
            let address = ask("cl_khr_pci_bus_info", 0x410f)?;
            Some((word(&address, 0), [word(&address, 1)?, word(&address, 2)?]))
        };
        let amd = || {
            let topology = ask("cl_amd_device_attribute_query", 0x4037)?;
            Some((None, [(*topology.get(21)?).into(), (*topology.get(22)?).into()]))
        };
        let nvidia = || {
            let [bus, slot] =
                [0x4008, 0x4009].map(|query| word(&ask("cl_nv_device_attribute_query", query)?, 0));
            Some((None, [bus?, slot? >> 3]))
        };
        let uuid = ask("cl_khr_device_uuid", 0x106a).filter(|uuid| uuid.iter().any(|&byte| byte != 0));
        Self { pci: standard().or_else(amd).or_else(nvidia), uuid }
    }

    /// The address decides if both have one, because each driver makes its UUIDs up in its own way.
    pub fn is_same(&self, other: &Self) -> bool {
        match self.pci.zip(other.pci) {
            Some(((domain, place), (other_domain, other_place))) => {
                place == other_place && domain.zip(other_domain).is_none_or(|(own, other)| own == other)
            }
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
        let own = card(Some((Some(0), [3, 0])), Some(1));
        assert!(own.is_same(&card(Some((None, [3, 0])), Some(2))) && own.is_same(&card(None, Some(1))));
        assert!(!own.is_same(&card(Some((Some(1), [3, 0])), Some(1))));
        assert!(!own.is_same(&card(Some((Some(0), [4, 0])), None)) && !own.is_same(&card(None, Some(2))));
        assert!(!Card::default().is_same(&Card::default()));
    }
}
